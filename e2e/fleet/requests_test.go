package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// refusal is a final answer that is no success.
type refusal struct {
	harness.Problem
	Quota struct{ Limit, Used, Requested int }
	// repeated means that an earlier try may have taken effect.
	repeated bool
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %s: %s", r.Status, r.Code, r.Detail) }

func refusedWith(err error, code string) (*refusal, bool) {
	refused, ok := errors.AsType[*refusal](err)
	return refused, ok && refused.Code == code
}

var turns atomic.Int64

// persist does as a careful client does: it repeats a request, with one idempotency key and at each gateway in turn,
// until the answer is final. An internal error is final, and so is a 503 that does not say when to try again.
func (f *fleet) persist(key, method, path string, body, answer any) error {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	var last error
	for idempotencyKey := rand.Text(); ctx.Err() == nil; time.Sleep(2 * pollInterval) {
		response, err := f.through(int(turns.Add(1)), key).Do(ctx, method, path, body, "Idempotency-Key", idempotencyKey)
		switch {
		case err != nil:
			last = cmp.Or(last, err) // A refusal says more.
			continue
		case response.Status < http.StatusMultipleChoices && answer == nil:
			return nil
		case response.Status < http.StatusMultipleChoices:
			return json.Unmarshal(response.Body, answer)
		}
		refused := &refusal{repeated: last != nil}
		if err := json.Unmarshal(response.Body, refused); err != nil {
			return fmt.Errorf("%s %s: %d %q", method, path, response.Status, response.Body)
		}
		switch last = refused; {
		case refused.Status == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		case refused.Code == "interrupted", refused.Code == "sandbox_busy":
		case refused.Code == "runtime_failed" && strings.HasSuffix(path, "/exec"): // The answer was cut short.
		default:
			return fmt.Errorf("%s %s: %w", method, path, refused)
		}
	}
	return fmt.Errorf("%s %s got no final answer: %s", method, path, last.Error())
}
