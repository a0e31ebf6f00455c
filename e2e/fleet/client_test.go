package fleet

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/glovebox/glovebox/e2e/harness"
)

// entry is what has been acknowledged of a sandbox or a snapshot.
type entry struct {
	id               string
	snapshot, paused bool
	// data is every line that was written. With the first, a process began that must still run.
	data string
	// shared means that the API has said that its saved state is safe off its host.
	shared bool
	// proven means that its saved state has been read back.
	proven bool
}

func (e *entry) path() string {
	if e.snapshot {
		return "/v1/snapshots/" + e.id
	}
	return "/v1/sandboxes/" + e.id
}

func (e *entry) running() bool { return !e.snapshot && !e.paused }

// shown is what the API says of a sandbox or a snapshot.
type shown struct {
	ID, State, Reason, Storage string
	StorageProblem             string `json:"storage_problem"`
}

// client makes one request at a time, on objects that are its alone, so it knows exactly what they must hold.
type client struct {
	*ledger
	random  *rand.Rand
	entries []*entry
}

func (c *client) send(method, path string, body, answer any) error {
	return c.fleet.persist(c.key, method, path, body, answer)
}

func (c *client) add(made entry) *entry {
	c.entries = append(c.entries, &made)
	return &made
}

func (c *client) drop(gone *entry) {
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e == gone })
}

func (c *client) look(e *entry) (now shown, err error) {
	if err = c.send(http.MethodGet, e.path(), nil, &now); now.Storage == "shared" && !e.running() {
		e.shared = true
	}
	return now, err
}

// create starts from a snapshot, unless that is nil.
func (c *client) create(from *entry, fields harness.Object) (*entry, error) {
	request, made := harness.Object{"runtime": sandboxRuntime}, entry{}
	maps.Copy(request, fields)
	if from != nil {
		request["snapshot"], made.data = from.id, from.data
	}
	var answer shown
	if err := c.send(http.MethodPost, "/v1/sandboxes", request, &answer); err != nil {
		return nil, err
	}
	made.id = answer.ID
	return c.add(made), nil
}

func (c *client) run(e *entry, command string) (result harness.ExecResult, err error) {
	request := harness.Object{"command": command, "timeout_seconds": int(harness.Patience.Seconds())}
	err = c.send(http.MethodPost, e.path()+"/exec", request, &result)
	return result, err
}

// readBack prints the data, and fails unless the process still runs.
const readBack = `[ ! -e data ] || { cat data && kill -0 "$(cat pid)"; }`

func (c *client) expect(e *entry, command, data string) error {
	result, err := c.run(e, command)
	if err != nil {
		return err
	}
	if result.ExitCode != 0 || result.Stdout != data {
		return fmt.Errorf("sandbox %s should hold %q and a live process, but gave %+v", e.id, data, result)
	}
	e.data = data
	return nil
}

func (c *client) read(e *entry) error { return c.expect(e, readBack, e.data) }

// write appends a line, which would show twice if the command ran twice.
func (c *client) write(e *entry) error {
	line := fmt.Sprintf("%08x", c.random.Uint32())
	return c.expect(e, `[ -e pid ] || { sleep 1000000 >/dev/null 2>&1 & echo $! >pid; }; echo `+line+` >>data; `+readBack, e.data+line+"\n")
}

func (c *client) pause(e *entry) error {
	err := c.send(http.MethodPost, e.path()+"/pause", harness.Object{}, nil)
	e.paused = err == nil
	return err
}

func (c *client) resume(e *entry) error {
	if err := c.send(http.MethodPost, e.path()+"/resume", harness.Object{}, nil); err != nil {
		return err
	}
	*e = entry{id: e.id, data: e.data}
	return nil
}

func (c *client) snapshot(e *entry) (*entry, error) {
	var answer shown
	if err := c.send(http.MethodPost, e.path()+"/snapshots", harness.Object{}, &answer); err != nil {
		return nil, err
	}
	return c.add(entry{id: answer.ID, snapshot: true, data: e.data}), nil
}

func (c *client) fork(e *entry) (*entry, error) {
	var answer struct{ Items [1]shown }
	if err := c.send(http.MethodPost, e.path()+"/forks", harness.Object{"count": 1}, &answer); err != nil {
		return nil, err
	}
	return c.add(entry{id: answer.Items[0].ID, data: e.data}), nil
}

func (c *client) delete(e *entry) error {
	err := c.send(http.MethodDelete, e.path(), nil, nil)
	if refused, gone := refusedWith(err, "not_found"); err != nil && (!gone || !refused.repeated || !e.snapshot) {
		return err
	}
	c.drop(e)
	return nil
}
