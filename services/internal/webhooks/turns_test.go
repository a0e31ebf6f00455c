package webhooks

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASlowReceiversBacklogHoldsNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all turns
		granted := func(ref Ref, count int) (taken *turn) {
			for range count {
				taken, _ = all.take(ref)
				require.NotNil(t, taken)
			}
			return taken
		}
		refused := func(ref Ref, waited, later time.Duration) {
			began := time.Now()
			taken, got := all.take(ref)
			require.Nil(t, taken)
			require.Equal(t, []time.Duration{waited, later}, []time.Duration{time.Since(began), got})
		}
		first, second, third := Ref{"a", "first"}, Ref{"a", "second"}, Ref{"a", "third"}

		last := granted(first, perWebhook)
		refused(first, turnPatience, time.Second)
		time.Sleep(10*time.Second - turnPatience)
		refused(first, 0, 10*time.Second)

		granted(second, perTenant-perWebhook)
		refused(third, 0, 10*time.Second)
		refused(second, turnPatience, time.Second) // It is not slow itself.
		granted(Ref{"b", "fourth"}, perWebhook)

		all.end(last)
		granted(first, 1)
	})
}
