package sandbox

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// kernelTimeout is longer than a guest waits for a kernel.
const kernelTimeout = 3*time.Minute + answerGrace

// startKernel readies the default context of a language, and returns what went wrong, or "".
func (g *guestClient) startKernel(ctx context.Context, language string) string {
	ctx, cancel := context.WithTimeout(ctx, kernelTimeout)
	defer cancel()
	if _, err := g.code.CreateContext(ctx, &guestv1.CreateContextRequest{Id: language, Language: language, Warm: true}); err != nil {
		return "code interpreter failed: " + tail(err.Error(), startTailBytes)
	}
	return ""
}
