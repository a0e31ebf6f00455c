package ops

import (
	"context"
	"slices"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// FindProcesses returns all the background processes and terminals that a filter lets through, oldest first. Scope is
// that of what the caller means to do with them. Variables may hold secrets, so they are only for one who could print them.
func (s *Service) FindProcesses(ctx context.Context, who auth.Principal, scope auth.Scope, sandboxID string, filter *guestv1.ListRequest) ([]*guestv1.Process, error) {
	filter.WithEnv = filter.WithEnv && who.Require(auth.CommandsWrite) == nil
	d := delivery{who: who, scope: scope, sandboxID: sandboxID, readOnly: true}
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ListResponse, error) {
		return link.processes().List(ctx, filter)
	})
	for _, process := range response.GetProcesses() {
		delete(process.GetCommand().GetEnv(), traceVariable)
	}
	return slices.DeleteFunc(response.GetProcesses(), func(process *guestv1.Process) bool { return !ids.Valid(process.Id) }), err
}

// SandboxEnvironment returns the template's variables overlaid with the sandbox's, to one who could print them.
func (s *Service) SandboxEnvironment(ctx context.Context, who auth.Principal, sandboxID string) (map[string]string, error) {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: sandboxID, readOnly: true}
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.GetEnvironmentResponse, error) {
		return link.processes().GetEnvironment(ctx, &guestv1.GetEnvironmentRequest{})
	})
	return response.GetEnv(), err
}

// RequireRunning fails as a request to the sandbox would for its state. With wake it resumes one that has auto_resume,
// if any such request of the caller's could.
func (s *Service) RequireRunning(ctx context.Context, who auth.Principal, sandboxID string, wake bool) error {
	if err := who.Require(auth.Anyone); err != nil {
		return err
	}
	wake = wake && slices.ContainsFunc([]auth.Scope{auth.CommandsRead, auth.CommandsWrite, auth.FilesRead, auth.FilesWrite},
		func(scope auth.Scope) bool { return who.Require(scope) == nil })
	_, err := s.findRoute(ctx, &delivery{who: who, sandboxID: sandboxID, leavePaused: !wake})
	return err
}
