package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	// StartProcessID is the id of a template's start command in the list of processes.
	StartProcessID = "start"

	defaultReadyTimeout = time.Minute
	maxReadySeconds     = 600
	// answerGrace is how long after a command's timeout a guest may take to report it.
	answerGrace = 15 * time.Second
	// kernelTimeout is longer than a guest waits for a kernel.
	kernelTimeout = 3*time.Minute + answerGrace

	// What an error quotes of the guest's text, and how much is read to find its end.
	startTailBytes, checkTailBytes = 2000, 500
	maxStartOutput, maxCheckOutput = 8 << 20, 64 << 10
)

// startup is what a template runs at every boot: a start command, a check that is repeated until it succeeds, and the
// kernel of a language.
type startup struct {
	start, ready, kernel string
	timeout              time.Duration
}

func (p startup) empty() bool { return p.start == "" && p.ready == "" && p.kernel == "" }

func (m *Manager) startupOf(template string) (startup, error) {
	config, err := m.host.Templates.Config(template)
	plan := startup{start: config.Labels[imagestore.StartLabel], ready: config.Labels[imagestore.ReadyLabel], timeout: defaultReadyTimeout}
	plan.kernel = config.Labels[imagestore.KernelLabel]
	if seconds, err := strconv.Atoi(config.Labels[imagestore.ReadyTimeoutLabel]); err == nil && seconds > 0 {
		plan.timeout = time.Duration(min(seconds, maxReadySeconds)) * time.Second
	}
	return plan, err
}

// needsOwnBoot reports whether a machine that ran the startup as nobody's would not do for the sandbox. A guest that
// is restricted ends the processes that began before.
func (r record) needsOwnBoot(plan startup) bool {
	limits := r.Policy.GetFilesystem()
	return !plan.empty() && (r.ForBuild || limits.GetReadOnlyRoot() || limits.GetNoRoot())
}

// blank is what a startup may know of its sandbox, which is no more than it would in a boot image, and its limits.
func (r record) blank() record {
	return record{Shape: r.Shape, Generation: r.Generation, Policy: storedPolicy{&agentv1.Policy{Filesystem: r.Policy.GetFilesystem()}}}
}

// runStartup runs the template's startup in a machine that has just booted. A sandbox that has files of its own starts
// even if that fails, or what it did to them could lock its tenant out.
func (s *sandbox) runStartup(ctx context.Context, hasOwnFiles bool) (err error) {
	current := s.current()
	plan, err := s.manager.startupOf(current.Shape.Template)
	if err != nil || plan.empty() || current.ForBuild {
		return err
	}
	ctx, end := s.step(ctx, "ready")
	defer func() { end(err) }()
	if err := s.configureAs(ctx, current.blank()); err != nil {
		return err
	}
	guest := s.machine.guest.processes
	fault := plan.run(ctx, guest)
	if fault == "" && plan.kernel != "" {
		fault = s.machine.guest.startKernel(ctx, plan.kernel)
	}
	switch {
	case s.machine.exited():
		return cache.TemplateFault{Problem: problem.New(problem.RuntimeFailed,
			"the machine stopped during the template's start command: it was shut down, or far out of memory")}
	case fault == "" || ctx.Err() != nil:
		return context.Cause(ctx)
	case hasOwnFiles:
		slog.InfoContext(ctx, "a sandbox starts from its disk although its template's startup failed", "sandbox", s.id)
		return nil
	}
	if output := startOutput(ctx, guest); output != "" {
		fault += "\nThe start command's output ends:\n" + output
	}
	return cache.TemplateFault{Problem: problem.New(problem.RuntimeFailed, "the template's %s", fault)}
}

// run returns what went wrong, or "".
func (p startup) run(ctx context.Context, guest guestv1.ProcessServiceClient) string {
	deadline := time.Now().Add(p.timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(answerGrace))
	defer cancel()
	if p.start != "" {
		if _, err := guest.Start(ctx, &guestv1.StartRequest{Id: StartProcessID, Command: &guestv1.Command{Shell: p.start}}); err != nil {
			return "start command could not be run: " + tail(err.Error(), checkTailBytes)
		}
	}
	var lastOutput string
	for pause := 10 * time.Millisecond; p.ready != ""; pause = min(pause*3/2, 500*time.Millisecond) {
		left := time.Until(deadline).Milliseconds()
		if left <= 0 {
			return fmt.Sprintf("readiness check did not succeed within %.0f s%s", p.timeout.Seconds(), lastOutput)
		}
		result, err := guest.Exec(ctx, &guestv1.ExecRequest{
			Id: ids.New(), Command: &guestv1.Command{Shell: p.ready, TimeoutMs: uint64(left)}, MaxOutputBytes: maxCheckOutput,
		})
		if err != nil {
			return "readiness check could not be run: " + tail(err.Error(), checkTailBytes)
		} else if result.GetExit().GetCode() == 0 {
			break
		}
		if output := tail(string(result.GetStdout())+string(result.GetStderr()), checkTailBytes); output != "" {
			lastOutput = "\nThe check's output ends:\n" + output
		}
		// One that exits with 0 may have left a daemon.
		started, _ := guest.Get(ctx, &guestv1.GetRequest{Id: StartProcessID})
		if exit := started.GetProcess().GetExit(); exit.GetOomKilled() && exit.GetCode() != 0 {
			return "start command was killed for memory before the readiness check succeeded; ask for more memory_mib"
		} else if exit.GetCode() != 0 {
			return fmt.Sprintf("start command exited with %d before the readiness check succeeded", exit.GetCode())
		}
		time.Sleep(pause)
	}
	return ""
}

// startKernel readies the default context of a language, and returns what went wrong, or "".
func (g *guestClient) startKernel(ctx context.Context, language string) string {
	ctx, cancel := context.WithTimeout(ctx, kernelTimeout)
	defer cancel()
	if _, err := g.code.CreateContext(ctx, &guestv1.CreateContextRequest{Id: language, Language: language, Warm: true}); err != nil {
		return "code interpreter failed: " + tail(err.Error(), startTailBytes)
	}
	return ""
}

// startOutput returns the end of what the start command has printed, as far as the guest tells in good time.
func startOutput(ctx context.Context, guest guestv1.ProcessServiceClient) string {
	ctx, cancel := context.WithTimeout(ctx, answerGrace)
	stream, err := guest.Output(ctx, &guestv1.OutputRequest{Id: StartProcessID})
	if err == nil {
		defer stream.Close()
	}
	defer cancel() // Before Close, which would read on.
	var text string
	for read := 0; err == nil && read < maxStartOutput && stream.Receive(); {
		piece := string(stream.Msg().GetStdout()) + string(stream.Msg().GetStderr())
		read, text = read+len(piece)+1, text+piece
		text = text[max(0, len(text)-startTailBytes):]
	}
	return tail(text, startTailBytes)
}
