// Package clock waits no longer than a context lasts.
package clock

import (
	"context"
	"time"
)

// Sleep returns after delay, or as soon as ctx ends, with its error.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err()
}
