package glovebox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

// A request with input lasts until the process has taken all of it, and the server ends one after 15 minutes. So a
// block is no larger than what the process has just been seen to read quickly.
const (
	minInputBlockBytes = 4 << 10
	maxInputBlockBytes = 1 << 20
	// pipeBytes go in whether or not the process reads.
	pipeBytes = 64 << 10
	slowWrite = 10 * time.Second
)

// Stdin returns the input of a process that was started with OpenStdin. Close sends end-of-file. A write that may
// have arrived is never repeated.
func (p *Process) Stdin(ctx context.Context) io.WriteCloser {
	in := &input{process: p, ctx: ctx}
	in.taken.Store(-pipeBytes)
	return in
}

func (p *Process) feed(ctx context.Context, source io.Reader) error {
	input := p.Stdin(ctx)
	// The wrapper keeps a source from writing itself in smaller blocks, each of which is a request.
	if _, err := io.CopyBuffer(input, struct{ io.Reader }{source}, make([]byte, maxInputBlockBytes)); err != nil {
		return err
	}
	return input.Close()
}

type input struct {
	process *Process
	ctx     context.Context
	// taken is what the process has read since the last slow write. It is negative while the pipe is known to have room.
	taken atomic.Int64
}

func (in *input) Write(data []byte) (written int, err error) {
	for written < len(data) {
		block, began := data[written:min(written+in.blockBytes(), len(data))], time.Now()
		err := in.send(StdinRequest{Data: base64.StdEncoding.EncodeToString(block), Encoding: EncodingBase64})
		switch waited := time.Since(began); {
		case waited > slowWrite && (errors.Is(err, ErrRuntimeFailed) || errors.Is(err, ErrInterrupted)):
			return written, fmt.Errorf("the process had not read its input after %s: %w", waited.Round(time.Second), err)
		case err != nil:
			return written, err
		case waited > slowWrite:
			in.taken.Store(0)
		default:
			in.taken.Add(int64(len(block)))
		}
		written += len(block)
	}
	return written, nil
}

func (in *input) blockBytes() int {
	taken := in.taken.Load()
	return int(min(max(taken, -taken, minInputBlockBytes), maxInputBlockBytes))
}

func (in *input) Close() error { return in.send(StdinRequest{Close: true}) }

func (in *input) send(request StdinRequest) error {
	p := in.process
	for again := p.resumer(); ; {
		err := p.api.WriteStdin(in.ctx, p.sandbox, p.ID, request)
		if !errors.Is(err, ErrSandboxPaused) {
			return err
		}
		if err := again.await(in.ctx, err); err != nil {
			return err
		}
	}
}
