package process

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Output implements ProcessService.
func (s *Service) Output(ctx context.Context, request *guestv1.OutputRequest, stream *connect.ServerStream[guestv1.OutputResponse]) error {
	j, err := s.job(request.GetId())
	if err != nil {
		return err
	}
	generation := s.settings.Load().Generation
	offset := request.GetCursor().GetOffset()
	rewound := request.GetCursor() != nil && request.GetCursor().GetGeneration() != generation
	if rewound {
		offset = 0
	}
	// In this order, so that the end of an ended process's output is final.
	ended := j.hasEnded()
	end := j.buffer.End()
	if offset > end {
		return problem.New(problem.InvalidRequest, "the cursor is past the end of the output; use one that this process's output gave")
	}
	if request.GetFromEnd() && request.GetCursor() == nil {
		offset = end
	}
	var pacer *output.Pacer
	if request.GetPaced() {
		pacer = j.buffer.Pace(offset)
		defer pacer.Close()
		j.expected.Close()
	}
	send := func(message *guestv1.OutputResponse) error {
		message.Cursor = &guestv1.Cursor{Generation: generation, Offset: offset}
		return stream.Send(message)
	}

	first := &guestv1.OutputResponse{Cursor: request.GetCursor()}
	if !rewound {
		first.Cursor = &guestv1.Cursor{Generation: generation, Offset: offset}
	}
	// A stale cursor stands until the caller has been told, lest it reconnect in between and never learn.
	if err := stream.Send(first); err != nil {
		return err
	}
	if rewound {
		if err := send(&guestv1.OutputResponse{Event: &guestv1.OutputResponse_Rewound{Rewound: true}}); err != nil {
			return err
		}
	}
	for asked := uint64(0); ; {
		if j.buffer.Owes(asked, offset, ended) {
			asked = offset
			if err := send(&guestv1.OutputResponse{Event: &guestv1.OutputResponse_Acknowledge{Acknowledge: true}}); err != nil {
				return err
			}
		}
		if !request.GetFollow() && offset >= end {
			break
		}
		piece, grown := j.buffer.Read(offset)
		if grown == nil {
			offset = piece.Next
			pacer.Advance(offset)
			if err := send(eventOf(piece)); err != nil {
				return err
			}
			continue
		}
		if ended {
			break
		}
		select {
		case <-grown:
		case <-j.ended:
			ended = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !ended {
		return nil
	}
	return send(&guestv1.OutputResponse{Event: &guestv1.OutputResponse_Exit{Exit: j.exit}})
}

// Acknowledge implements ProcessService.
func (s *Service) Acknowledge(_ context.Context, request *guestv1.AcknowledgeRequest) (*guestv1.AcknowledgeResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	// An offset of another generation counts other bytes.
	if cursor := request.GetCursor(); cursor.GetGeneration() == s.settings.Load().Generation {
		j.buffer.Acknowledge(cursor.GetOffset())
	}
	return &guestv1.AcknowledgeResponse{}, nil
}

func eventOf(piece output.Piece) *guestv1.OutputResponse {
	switch {
	case piece.Lost > 0:
		return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_LostBytes{LostBytes: piece.Lost}}
	case piece.Stream == output.Stderr:
		return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stderr{Stderr: piece.Data}}
	default:
		return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stdout{Stdout: piece.Data}}
	}
}
