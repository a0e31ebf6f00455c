package code

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/guest/process"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	// startPatience allows for emulation.
	startPatience   = 3 * time.Minute
	startTailBytes  = 700
	maxMessageBytes = 16 << 20
)

// readAtStart matches the variables that a kernel, or a library that a warm one has loaded, reads only once.
var readAtStart = regexp.MustCompile(`^(PYTHON|LD_|LC_|MPL|MATPLOTLIB|NPY_|OMP_|OPENBLAS_|PANDAS_|XDG_|LANG$|HOME$)`)

// identity changes when a sandbox becomes a copy of another, or of its own past.
type identity struct {
	sandboxID  string
	generation uint64
}

// kernel is a running interpreter.
type kernel struct {
	helper   *process.Helper
	decoders [2]decoder
	// settled gets a value when the start, or a cell, is over.
	settled chan struct{}

	// What the kernel has been told, and how many cells. These are for the cell whose turn it is.
	env      map[string]string
	identity identity
	cells    uint32

	mu sync.Mutex
	// cell gets the output. It is nil between cells.
	cell       *cell
	hasSettled [2]bool
	message    []byte
	tooLong    bool
	// tail is the end of what was written outside cells.
	tail []byte
	// killedFor says why the daemon has killed it.
	killedFor string
}

// launchKernel returns a kernel that is yet to be ready.
func (s *Service) launchKernel(language, cwd string, warm bool) (_ *kernel, err error) {
	nonce := rand.Text()
	mark := []byte(markByte + nonce)
	k := &kernel{decoders: [2]decoder{{mark: mark}, {mark: mark}}, settled: make(chan struct{}, 1), identity: s.identity()}
	if k.env, err = s.processes.Environment(); err != nil {
		return nil, err
	}
	command := &guestv1.Command{Argv: []string{path.Join(kernelsDir, language), nonce}, Cwd: cwd}
	if warm {
		command.Argv = append(command.Argv, "--warm")
	}
	if k.helper, err = s.processes.StartHelper(context.Background(), command, k.write); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *kernel) awaitReady(overdue <-chan struct{}) error {
	select {
	case <-k.settled:
		return nil
	case <-overdue:
		k.kill(fmt.Sprintf("it was not ready within %.0f s", startPatience.Seconds()))
	case <-k.helper.Ended():
		k.kill("")
	}
	cause := k.causeOfDeath()
	k.mu.Lock()
	defer k.mu.Unlock()
	if tail := strings.TrimSpace(strings.ToValidUTF8(string(k.tail), "")); tail != "" {
		cause += ", and its output ends: " + tail
	}
	return problem.New(problem.Unsatisfiable, "the kernel did not start: %s", cause)
}

func (k *kernel) alive() bool { return k != nil && k.helper.Exit() == nil }

// kill ends all that the kernel started too, and waits. The reason is empty for a kernel that has died by itself.
func (k *kernel) kill(reason string) {
	k.mu.Lock()
	if k.killedFor == "" && k.alive() {
		k.killedFor = reason
	}
	k.mu.Unlock()
	if err := k.helper.Kill(); err != nil {
		slog.Error("could not kill a kernel", "error", err)
	}
	<-k.helper.Ended()
}

func (k *kernel) wasKilled() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.killedFor != ""
}

func (k *kernel) diedForMemory() bool {
	exit := k.helper.Exit()
	return exit.GetOomKilled() && exit.GetSignal() == "SIGKILL" && !k.wasKilled()
}

// causeOfDeath returns a clause about a kernel that has ended.
func (k *kernel) causeOfDeath() string {
	switch exit := k.helper.Exit(); {
	case k.wasKilled():
		return k.killedFor
	case k.diedForMemory():
		return "it was killed for passing the sandbox's memory limit"
	case exit.GetSignal() != "":
		return "it was ended by " + exit.GetSignal()
	default:
		return fmt.Sprintf("it exited with %d", exit.GetCode())
	}
}

// changes returns the names of the sandbox's variables that differ from what the kernel was told.
func (k *kernel) changes(env map[string]string) (names []string) {
	for name, value := range env {
		if told, found := k.env[name]; !found || told != value {
			names = append(names, name)
		}
	}
	for name := range k.env {
		if _, found := env[name]; !found {
			names = append(names, name)
		}
	}
	return names
}

// outdated reports whether the kernel has nothing to lose, and began without a variable that it cannot take up.
func (k *kernel) outdated(env map[string]string) bool {
	return k.cells == 0 && slices.ContainsFunc(k.changes(env), readAtStart.MatchString)
}

// brief returns the records that bring the kernel up to date and run a cell. What cells have set themselves stays.
func (k *kernel) brief(env map[string]string, now identity, request *guestv1.RunCellRequest) (records []byte) {
	for _, name := range k.changes(env) {
		if value, found := env[name]; found {
			records = appendRecord(records, "set", name+"="+value)
		} else {
			records = appendRecord(records, "unset", name)
		}
	}
	if now != k.identity {
		records = appendRecord(records, "reseed", "")
	}
	for _, name := range slices.Sorted(maps.Keys(request.GetEnv())) {
		records = appendRecord(records, "lend", name+"="+request.GetEnv()[name])
	}
	k.env, k.identity, k.cells = env, now, k.cells+1
	return appendRecord(records, "run", request.GetCode())
}

// attach sends the kernel's output to a cell from now on, or with nil to none.
func (k *kernel) attach(to *cell) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.cell, k.hasSettled, k.message, k.tooLong = to, [2]bool{}, nil, false
	select {
	case <-k.settled:
	default:
	}
}

func (k *kernel) write(stream output.Stream, data []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.decoders[stream].feed(data, func(kind byte, payload []byte) {
		switch {
		case kind == settleFrame:
			k.settle(stream)
		case k.cell == nil:
			k.tail = slices.Concat(k.tail, payload[max(0, len(payload)-startTailBytes):])
			k.tail = k.tail[max(0, len(k.tail)-startTailBytes):]
		case kind == plainOutput:
			k.cell.write(stream, payload)
		case kind == stderrFrame:
			k.cell.write(output.Stderr, payload)
		case kind == startFrame, kind == continueFrame:
			k.gather(kind == startFrame, payload)
		}
	})
}

func (k *kernel) settle(stream output.Stream) {
	if k.hasSettled[stream] = true; k.hasSettled == [2]bool{true, true} {
		select {
		case k.settled <- struct{}{}:
		default:
		}
	}
}

func (k *kernel) gather(first bool, part []byte) {
	if first {
		k.message, k.tooLong = nil, false
	}
	if k.tooLong = k.tooLong || len(k.message)+len(part) > maxMessageBytes; k.tooLong {
		k.message = nil
	} else {
		k.message = append(k.message, part...)
	}
	if bytes.HasSuffix(part, []byte("\n")) {
		k.cell.receive(k.message)
		k.message = nil
	}
}
