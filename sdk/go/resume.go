package glovebox

import (
	"context"
	"errors"
	"strings"
	"time"
)

// resumePatience is how long a stream may keep breaking, with no progress, before it is given up.
const resumePatience = 2 * time.Minute

// resumer decides whether and when something long that broke is picked up again.
type resumer struct {
	api *API
	// sandbox is the one whose pause is waited out, if any.
	sandbox string

	breaks     int
	firstBreak time.Time
}

// sandbox returns the id of the sandbox that the call is for, or "".
func (c call) sandbox() string {
	if !strings.HasPrefix(c.route, "/v1/sandboxes/{") {
		return ""
	}
	id, _ := c.ids[0].(string)
	return id
}

func (r *resumer) progress() { r.breaks = 0 }

// await returns nil once it is time to try again, or else why there is no point.
func (r *resumer) await(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.api.retries <= 0:
		return cause
	case errors.Is(cause, ErrSandboxPaused) && r.sandbox != "":
		return r.awaitResume(ctx, cause)
	case r.breaks == 0:
		r.firstBreak = time.Now()
	}
	if !passing(cause) || time.Since(r.firstBreak) > resumePatience {
		return cause
	}
	r.breaks++
	return backOff(ctx, r.breaks-1, cause)
}

// awaitResume watches the sandbox's state. Trying the request itself would undo the pause of one with auto_resume.
func (r *resumer) awaitResume(ctx context.Context, paused error) error {
	for polls := 0; ; polls++ {
		if err := backOff(ctx, polls, nil); err != nil {
			return err
		}
		info, err := r.api.GetSandbox(ctx, r.sandbox)
		switch {
		case errors.Is(err, ErrForbidden):
			return paused
		case err != nil:
			if err := r.await(ctx, err); err != nil {
				return err
			}
		case info.State != SandboxStatePaused && info.State != SandboxStatePausing:
			r.progress()
			return nil
		default:
			r.progress()
		}
	}
}
