package glovebox

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"
)

// cleanUpTimeout bounds a deletion, which outlives its context.
const cleanUpTimeout = 2 * time.Minute

// Sandbox is an isolated Linux machine. It is safe for concurrent use.
type Sandbox struct {
	ID    string
	Files Files

	api  *API
	info atomic.Pointer[SandboxInfo]
}

// Create makes a sandbox, and returns once it is ready for a command. The zero request gives the default one.
func (c *Client) Create(ctx context.Context, request CreateSandboxRequest, options ...CallOption) (*Sandbox, error) {
	return c.API.handle(c.API.CreateSandbox(ctx, request, options...))
}

// Get reads a sandbox, in whichever state it is.
func (c *Client) Get(ctx context.Context, id string) (*Sandbox, error) {
	return c.API.handle(c.API.GetSandbox(ctx, id))
}

// Sandbox returns a handle without asking the server, so it needs no scope. Its Info has only the id until Refresh.
func (c *Client) Sandbox(id string) *Sandbox { return c.API.sandboxOf(SandboxInfo{ID: id}) }

// List goes through the sandboxes, newest first.
func (c *Client) List(ctx context.Context, filter ListSandboxesParams) iter.Seq2[*Sandbox, error] {
	return func(yield func(*Sandbox, error) bool) {
		for info, err := range c.API.ListSandboxes(ctx, filter) {
			if !yield(c.API.handle(&info, err)) {
				return
			}
		}
	}
}

func (a *API) handle(info *SandboxInfo, err error) (*Sandbox, error) {
	if err != nil {
		return nil, err
	}
	return a.sandboxOf(*info), nil
}

func (a *API) sandboxOf(info SandboxInfo) *Sandbox {
	sandbox := &Sandbox{ID: info.ID, Files: Files{api: a, sandbox: info.ID}, api: a}
	sandbox.info.Store(&info)
	return sandbox
}

// Info returns the sandbox as the server last described it to this handle.
func (s *Sandbox) Info() SandboxInfo { return *s.info.Load() }

func (s *Sandbox) note(info *SandboxInfo, err error) error {
	if err == nil {
		s.info.Store(info)
	}
	return err
}

// Refresh reads the sandbox anew.
func (s *Sandbox) Refresh(ctx context.Context) error { return s.note(s.api.GetSandbox(ctx, s.ID)) }

// Update changes the sandbox's lifetime, labels or policy.
func (s *Sandbox) Update(ctx context.Context, request UpdateSandboxRequest) error {
	return s.note(s.api.UpdateSandbox(ctx, s.ID, request))
}

// Pause saves the sandbox with its processes, and frees its CPU and memory.
func (s *Sandbox) Pause(ctx context.Context) error {
	return s.note(s.api.PauseSandbox(ctx, s.ID, PauseRequest{}))
}

// Resume brings a paused sandbox back.
func (s *Sandbox) Resume(ctx context.Context) error {
	return s.note(s.api.ResumeSandbox(ctx, s.ID, ResumeRequest{}))
}

// Snapshot saves the sandbox, which goes on running. The name may be empty.
func (s *Sandbox) Snapshot(ctx context.Context, name string, options ...CallOption) (*Snapshot, error) {
	return s.api.CreateSnapshot(ctx, s.ID, CreateSnapshotRequest{Name: name}, options...)
}

// Rollback puts the sandbox back as it was in a snapshot.
func (s *Sandbox) Rollback(ctx context.Context, snapshotID string, options ...CallOption) error {
	return s.note(s.api.RollbackSandbox(ctx, s.ID, RollbackRequest{Snapshot: snapshotID}, options...))
}

// Fork makes count running copies of the sandbox, or none.
func (s *Sandbox) Fork(ctx context.Context, count int, options ...CallOption) ([]*Sandbox, error) {
	if count < 1 {
		return nil, fmt.Errorf("the count of forks is %d; give at least 1 (%w)", count, ErrInvalidRequest)
	}
	return s.ForkWith(ctx, ForkRequest{Count: count}, options...)
}

// ForkWith is Fork for children with another lifetime, other labels or another policy.
func (s *Sandbox) ForkWith(ctx context.Context, request ForkRequest, options ...CallOption) ([]*Sandbox, error) {
	forks, err := s.api.ForkSandbox(ctx, s.ID, request, options...)
	if err != nil {
		return nil, err
	}
	children := make([]*Sandbox, len(forks.Items))
	for i, info := range forks.Items {
		children[i] = s.api.sandboxOf(info)
	}
	return children, nil
}

// Delete ends the sandbox. It goes ahead even if ctx has ended, so that a deferred one always cleans up.
func (s *Sandbox) Delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return s.api.DeleteSandbox(ctx, s.ID)
}

// Run gives the shell a line, and waits for its end. A command that fails is a result, not an error.
func (s *Sandbox) Run(ctx context.Context, command string, options ...CallOption) (*ExecResult, error) {
	return s.Exec(ctx, ExecRequest{Command: command}, options...)
}

// Exec is Run with every setting. If ctx ends, the command runs on until its timeout.
func (s *Sandbox) Exec(ctx context.Context, request ExecRequest, options ...CallOption) (*ExecResult, error) {
	return s.api.Exec(ctx, s.ID, request, options...)
}
