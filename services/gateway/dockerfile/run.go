package dockerfile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// run is a RUN.
type run struct {
	Argv      []string
	Env       map[string]string
	User, Dir string
	Mounts    []mount
	// Script is a heredoc with a #! line, which Argv names.
	Script *inlineFile
}

// mount is a folder or a file that one RUN sees, and that stays out of its layer.
type mount struct {
	Target   string
	ReadOnly bool
	// Cache names a folder that lasts as long as the sandbox. Any other is the step's own.
	Cache  string
	Owner  string
	Mode   *uint64
	Source *source
}

const (
	scriptDir        = guestlink.ScratchDir + "/script"
	approvalInterval = time.Second
)

func (p *planner) planRun(ctx context.Context, s *stage, planned *plan, command *instructions.RunCommand) (action, error) {
	r := &run{Env: planned.vars.all(), User: cmp.Or(planned.config.User, "root"), Dir: planned.absolute(".")}
	line := command.ShellDependantCmdLine
	if len(line.Files) > 0 {
		line.CmdLine = []string{r.script(line)}
	}
	r.Argv = planned.argv(line)
	for _, options := range instructions.GetMounts(command) {
		if err := checkMount(options); err != nil {
			return nil, err
		}
		m := mount{Target: planned.absolute(options.Target), ReadOnly: options.ReadOnly, Mode: options.Mode}
		switch options.Type {
		case instructions.MountTypeBind:
			from, err := p.planOrigin(ctx, s, options.From)
			if err != nil {
				return nil, err
			}
			m.Source = &source{from: from, paths: []string{options.Source}, literal: true}
		case instructions.MountTypeCache:
			m.Cache = cmp.Or(options.CacheID, m.Target)
			m.Owner = fmt.Sprintf("%d:%d", *cmp.Or(options.UID, new(uint64)), *cmp.Or(options.GID, new(uint64)))
		default:
			m.Mode = new(uint64(0o1777))
		}
		if m.Target == "/" {
			return nil, invalid("a mount cannot have / as its target; give another, or set WORKDIR first")
		}
		r.Mounts = append(r.Mounts, m)
	}
	return r, p.count(planned.weight())
}

// script returns the shell's command for a RUN with heredocs.
func (r *run) script(line instructions.ShellDependantCmdLine) string {
	command := strings.Join(line.CmdLine, " ")
	if len(line.Files) == 1 && parser.MustParseHeredoc(command) != nil {
		content := line.Files[0].Data
		if line.Files[0].Chomp {
			content = parser.ChompHeredocContent(content)
		}
		if !strings.HasPrefix(content, "#!") {
			return content
		}
		r.Script = &inlineFile{Name: "heredoc", Content: content}
		return path.Join(scriptDir, r.Script.Name)
	}
	for _, heredoc := range line.Files {
		command += "\n" + heredoc.Data + heredoc.Name
	}
	return command
}

func (r *run) sources() (all []*source) {
	for _, m := range r.Mounts {
		if m.Source != nil {
			all = append(all, m.Source)
		}
	}
	return all
}

func (r *run) perform(ctx context.Context, w *workshop) error {
	if r.Script != nil {
		if err := w.place(ctx, folder(scriptDir), r.Script.writer(0o755)); err != nil {
			return err
		}
	}
	for _, m := range r.Mounts {
		if err := m.apply(ctx, w); err != nil {
			return err
		}
	}
	// An image may name a working directory that it lacks.
	if err := w.place(ctx, folder(r.Dir), noFiles); err != nil {
		return err
	}
	env := maps.Clone(w.job.Args)
	maps.DeleteFunc(env, func(name, _ string) bool { return !isProxyArg(name) })
	for name, value := range r.Env {
		put(&env, name, value)
	}
	process, err := w.launch(ctx, &guestv1.Command{Argv: r.Argv, Env: env, User: r.User, Cwd: r.Dir})
	if err != nil {
		return err
	}
	exit, err := w.follow(ctx, process.GetId())
	switch {
	case err != nil || exit.GetCode() == 0:
		return err
	case exit.GetOomKilled():
		return problem.New(problem.SandboxLimit, "RUN ran out of memory and ended with exit code %d; give the build more memory_mib", exit.GetCode())
	default:
		return invalid("RUN ended with exit code %d; the build's log has its output", exit.GetCode())
	}
}

func (m mount) apply(ctx context.Context, w *workshop) error {
	w.mounts++
	at := ops.Placement{Path: path.Join(guestlink.ScratchDir, strconv.Itoa(w.mounts)), As: guestlink.Folder, Owner: m.Owner, FolderMode: m.Mode}
	files := noFiles
	switch {
	case m.Cache != "":
		at.Path = path.Join(guestlink.ScratchDir, keyOf(m.Cache, m.Owner, m.Mode))
	case m.Source != nil:
		if files = m.Source.writer(ctx, nil); !m.Source.found[0].Node.IsDir() {
			at.As = guestlink.FolderOrFile
		}
	}
	if err := w.place(ctx, at, files); err != nil {
		return err
	}
	return w.job.Ops.MountForStep(ctx, w.job.Who, w.sandboxID, at.Path, m.Target, m.ReadOnly)
}

// launch starts a command, once people have approved it if a rule asks for that.
func (w *workshop) launch(ctx context.Context, command *guestv1.Command) (*guestv1.Process, error) {
	seed, announced := ops.NewSeed(), ""
	for {
		process, err := w.job.Ops.StartProcess(ctx, w.job.Who, seed, w.sandboxID, &guestv1.StartRequest{Command: command})
		refusal, shown := problem.As(err)
		if !shown || refusal.Code != problem.ApprovalRequired {
			return process, err
		}
		if announced != refusal.Approval {
			announced = refusal.Approval
			_, _ = fmt.Fprintf(w.job.Log, "Waiting for the approval %s.\n", announced)
		}
		select {
		case <-time.After(approvalInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// follow copies a process's output to the build's log until it ends.
func (w *workshop) follow(ctx context.Context, processID string) (*guestv1.Exit, error) {
	output, err := w.job.Ops.OpenOutput(ctx, w.job.Who, ops.OutputRequest{
		Process: ops.ProcessRef{SandboxID: w.sandboxID, ID: processID}, Follow: true, Text: true,
	})
	if err != nil {
		return nil, err
	}
	defer output.Close()
	var midLine bool
	endLine := func() {
		if midLine {
			_, _ = io.WriteString(w.job.Log, "\n")
		}
		midLine = false
	}
	defer endLine()
	for {
		event, err := output.Next(ctx)
		if err != nil {
			return nil, err
		}
		switch event.Kind {
		case ops.Stdout, ops.Stderr:
			_, _ = w.job.Log.Write(event.Data)
			midLine = event.Data[len(event.Data)-1] != '\n'
		case ops.Lost:
			endLine()
			_, _ = fmt.Fprintf(w.job.Log, "[%d bytes of output came too fast to keep]\n", event.LostBytes)
		case ops.Rewound:
			return nil, problem.New(problem.Interrupted, "the build's sandbox was rolled back; build again")
		case ops.Exited:
			return event.Exit, nil
		}
	}
}
