package process

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// job is a background process or a terminal, made by Start.
type job struct {
	*process
	buffer *output.Buffer
	label  string
	// env is the command's own variables, until the process ends.
	env atomic.Pointer[map[string]string]
	// expected stands in for a paced reader who is yet to come. It may be nil.
	expected *output.Pacer
}

func (j *job) describe(id string) *guestv1.Process {
	described := j.process.describe(id)
	described.Label = j.label
	return described
}

// Start implements ProcessService.
func (s *Service) Start(ctx context.Context, request *guestv1.StartRequest) (*guestv1.StartResponse, error) {
	if err := checkID(request.GetId()); err != nil {
		return nil, err
	}
	if size := request.GetTerminal(); size != nil {
		if err := checkTerminalSize(size); err != nil {
			return nil, err
		}
	}
	entry, created, err := s.jobs.obtain(ctx, request.GetId(), func() (*job, error) {
		if err := s.settings.Load().AdmitUnknown(request.GetFirstSentMsAgo(), s.jobs.lastDropped()); err != nil {
			return nil, err
		}
		buffer := s.buffers.NewBuffer()
		if request.GetWaitForReader() {
			buffer.Hold()
		}
		made := &job{buffer: buffer, label: request.GetLabel()}
		made.env.Store(new(request.GetCommand().GetEnv()))
		if patience := request.GetExpectReaderMs(); patience > 0 {
			made.expected = buffer.Pace(0)
			time.AfterFunc(milliseconds(patience), made.expected.Close)
		}
		started, err := s.launch(ctx, launch{
			command:   request.GetCommand(),
			withInput: request.GetOpenStdin(),
			terminal:  request.GetTerminal(),
			sink:      buffer,
			onEnd:     buffer.Finish,
		})
		if err != nil {
			buffer.Release()
			return nil, err
		}
		made.process = started
		return made, nil
	})
	if err != nil {
		return nil, err
	}
	if created {
		go func() {
			<-entry.record.ended
			entry.record.env.Store(nil)
			s.jobs.markEnded(entry)
		}()
	}
	return &guestv1.StartResponse{Process: entry.record.describe(entry.id)}, nil
}

// List implements ProcessService.
func (s *Service) List(_ context.Context, request *guestv1.ListRequest) (*guestv1.ListResponse, error) {
	response := new(guestv1.ListResponse)
	for _, entry := range s.jobs.list() {
		described := entry.record.describe(entry.id)
		if request.GetRunning() && described.Exit != nil || request.GetPid() != 0 && request.GetPid() != described.Pid ||
			request.GetLabel() != "" && request.GetLabel() != described.Label {
			continue
		}
		if env := entry.record.env.Load(); env != nil && request.GetWithEnv() {
			described.Command = proto.CloneOf(described.Command)
			described.Command.Env = *env
		}
		response.Processes = append(response.Processes, described)
	}
	return response, nil
}

// GetEnvironment implements ProcessService.
func (s *Service) GetEnvironment(context.Context, *guestv1.GetEnvironmentRequest) (*guestv1.GetEnvironmentResponse, error) {
	return &guestv1.GetEnvironmentResponse{Env: s.settings.Load().Env}, nil
}

// Get implements ProcessService.
func (s *Service) Get(_ context.Context, request *guestv1.GetRequest) (*guestv1.GetResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	return &guestv1.GetResponse{Process: j.describe(request.GetId())}, nil
}

// Wait implements ProcessService.
func (s *Service) Wait(ctx context.Context, request *guestv1.WaitRequest) (*guestv1.WaitResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	select {
	case <-j.ended:
	case <-time.After(milliseconds(request.GetTimeoutMs())):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return &guestv1.WaitResponse{Process: j.describe(request.GetId())}, nil
}

// WriteStdin implements ProcessService.
func (s *Service) WriteStdin(ctx context.Context, request *guestv1.WriteStdinRequest) (*guestv1.WriteStdinResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	if j.hasEnded() {
		return nil, errEnded()
	}
	return &guestv1.WriteStdinResponse{}, j.input.write(ctx, request.GetData(), request.GetClose())
}

// Resize implements ProcessService.
func (s *Service) Resize(_ context.Context, request *guestv1.ResizeRequest) (*guestv1.ResizeResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	if j.terminal == nil {
		return nil, problem.New(problem.WrongState, "the process has no terminal to resize")
	}
	if err := checkTerminalSize(request.GetSize()); err != nil {
		return nil, err
	}
	if j.hasEnded() {
		return nil, errEnded()
	}
	if err := resizeTerminal(j.terminal, request.GetSize()); errors.Is(err, os.ErrClosed) {
		return nil, errEnded()
	} else if err != nil {
		return nil, err
	}
	j.size.Store(request.GetSize())
	return &guestv1.ResizeResponse{}, nil
}

// Signal implements ProcessService. SIGKILL also reaches what an ended process left behind.
func (s *Service) Signal(_ context.Context, request *guestv1.SignalRequest) (*guestv1.SignalResponse, error) {
	j, err := s.job(request.GetId())
	if err != nil {
		return nil, err
	}
	switch signal := unix.SignalNum(request.GetSignal()); {
	case signal == 0:
		err = problem.New(problem.InvalidRequest, "%.40q is not a signal; give a name such as SIGTERM", request.GetSignal())
	case signal == unix.SIGKILL:
		err = j.family.kill()
	case j.hasEnded():
		err = errEnded()
	default:
		if err = unix.Kill(-j.pid, signal); errors.Is(err, unix.ESRCH) {
			err = errEnded()
		}
	}
	return &guestv1.SignalResponse{}, err
}

func (s *Service) job(id string) (*job, error) {
	if found, known := s.jobs.get(id); known {
		return found, nil
	}
	return nil, problem.New(problem.ProcessNotFound,
		"the sandbox has no process %.100q; of those that ended, it keeps the last %d", id, maxEndedJobs)
}

func errEnded() error { return problem.New(problem.WrongState, "the process has ended") }
