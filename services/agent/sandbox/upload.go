package sandbox

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

var errNoStore = problem.New(problem.Unsatisfiable, "the host has no object store")

// Upload implements agentv1.HostServiceHandler.
func (*Manager) Upload(context.Context, *agentv1.UploadRequest) (*agentv1.UploadResponse, error) {
	return &agentv1.UploadResponse{Problem: wireProblem(errNoStore)}, nil
}
