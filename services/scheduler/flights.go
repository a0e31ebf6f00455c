package scheduler

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// flightTimeout allows for the slowest honest work: saving a large sandbox, or a hundred forks.
const flightTimeout = 10 * time.Minute

var errStopping = problem.New(problem.Unavailable,
	"the scheduler is stopping; a change that has begun will be finished, so try again")

// flights runs work once for each key at a time. The work outlives the callers that wait for it, but not the scheduler.
type flights struct {
	group   singleflight.Group
	life    context.Context
	end     context.CancelFunc
	mutex   sync.Mutex // Orders additions to running before the wait in close.
	running sync.WaitGroup
}

func newFlights() *flights {
	life, end := context.WithCancel(context.Background())
	return &flights{life: life, end: end}
}

// start begins work, or joins the work of the same key.
func (f *flights) start(ctx context.Context, key string, work func(context.Context) error) <-chan singleflight.Result {
	return f.group.DoChan(key, func() (any, error) {
		if !f.enter() {
			return nil, errStopping
		}
		defer f.running.Done()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flightTimeout)
		defer cancel()
		defer context.AfterFunc(f.life, cancel)()
		err := work(ctx)
		if err != nil && f.life.Err() != nil {
			err = errStopping
		}
		return nil, err
	})
}

// await waits for a flight while ctx lasts.
func await(ctx context.Context, flight <-chan singleflight.Result) error {
	select {
	case result := <-flight:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *flights) enter() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.life.Err() != nil {
		return false
	}
	f.running.Add(1)
	return true
}

// close cancels all work and waits for it.
func (f *flights) close() {
	f.mutex.Lock()
	f.end()
	f.mutex.Unlock()
	f.running.Wait()
}
