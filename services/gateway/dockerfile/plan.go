package dockerfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	maxSteps    = 500
	// maxPlanBytes bounds what all instructions expand to.
	maxPlanBytes = 16 << 20
)

// plan is a stage with every variable expanded.
type plan struct {
	// Either parent or image is what the stage begins with.
	parent *plan
	image  imagestore.Image
	steps  []step

	config v1.Config
	vars   variables
	// hasCommand means that the stage itself has a CMD.
	hasCommand bool
	exposed    int

	// built is set once the steps are done.
	built *state
}

// step is an instruction that may change files.
type step struct {
	line  int
	title string
	// action is as JSON all that decides the outcome, besides the files that the step starts from and its sources.
	action action
}

type action interface {
	sources() []*source
	perform(ctx context.Context, w *workshop) error
}

// planner plans the stages that a target needs.
type planner struct {
	file    *file
	resolve func(ctx context.Context, reference string) (imagestore.Image, error)

	stages map[*stage]*plan
	images map[string]*plan
	// order has each plan after those that it needs.
	order        []*plan
	steps, bytes int
}

func newPlanner(parsed *file, resolve func(context.Context, string) (imagestore.Image, error)) *planner {
	return &planner{file: parsed, resolve: resolve, stages: map[*stage]*plan{}, images: map[string]*plan{}}
}

func (p *planner) planOf(ctx context.Context, from origin) (*plan, error) {
	switch {
	case from.stage != nil:
		return p.planStage(ctx, from.stage)
	case from.image != "":
		return p.planImage(ctx, from.image)
	default:
		return nil, nil
	}
}

func (p *planner) planImage(ctx context.Context, reference string) (_ *plan, err error) {
	if known := p.images[reference]; known != nil {
		return known, nil
	}
	var image imagestore.Image
	if reference != "scratch" {
		if image, err = p.resolve(ctx, reference); err != nil {
			return nil, err
		}
	}
	planned := &plan{
		image: image, config: image.Config,
		vars: variables{escape: p.file.escape, args: map[string]string{}, env: map[string]string{"PATH": defaultPath}},
	}
	for _, variable := range image.Config.Env {
		name, value, _ := strings.Cut(variable, "=")
		planned.vars.env[name] = value
	}
	p.images[reference], p.order = planned, append(p.order, planned)
	return planned, nil
}

func (p *planner) planStage(ctx context.Context, s *stage) (*plan, error) {
	if known := p.stages[s]; known != nil {
		return known, nil
	}
	parent, err := p.planOf(ctx, s.base)
	if err == nil && len(parent.config.OnBuild) > 0 {
		err = invalid("the image has ONBUILD instructions, which are not supported; use one without them")
	}
	if err != nil {
		return nil, atLine(lineOf(s.Location), err)
	}
	planned := &plan{parent: parent, config: *parent.config.DeepCopy(), vars: parent.vars}
	planned.vars.args, planned.vars.env = maps.Clone(parent.vars.args), maps.Clone(parent.vars.env)
	for _, command := range s.Commands {
		line := lineOf(command.Location())
		next, err := p.planCommand(ctx, s, planned, command)
		if err != nil {
			return nil, atLine(line, err)
		}
		if next == nil {
			continue
		}
		if p.steps++; p.steps > maxSteps {
			return nil, atLine(line, problem.New(problem.TooLarge, "the build has more than %d steps; merge some", maxSteps))
		}
		planned.steps = append(planned.steps, step{line: line, title: titleOf(command), action: next})
	}
	if err := p.count(planned.weight()); err != nil {
		return nil, atLine(lineOf(s.Location), err)
	}
	planned.config.Env = nil
	for _, name := range slices.Sorted(maps.Keys(planned.vars.env)) {
		planned.config.Env = append(planned.config.Env, name+"="+planned.vars.env[name])
	}
	p.stages[s], p.order = planned, append(p.order, planned)
	return planned, nil
}

// weight is about the memory that a copy of the plan's settings takes.
func (p *plan) weight() int {
	config := &p.config
	return entryBytes * (len(p.vars.args) + len(p.vars.env) + len(config.Labels) + len(config.Volumes) + len(config.ExposedPorts) +
		len(config.Cmd) + len(config.Entrypoint) + len(config.Shell))
}

func (p *planner) count(bytes int) error {
	if p.bytes += bytes; p.bytes > maxPlanBytes {
		return errExpansion
	}
	return nil
}

// counted bounds what an expander returns over the whole build.
func (p *planner) counted(expand instructions.SingleWordExpander) instructions.SingleWordExpander {
	return func(word string) (string, error) {
		expanded, err := expand(word)
		return expanded, cmp.Or(err, p.count(len(expanded)))
	}
}

func titleOf(command instructions.Command) string {
	words := strings.Fields(fmt.Sprint(command))
	words[0] = strings.ToUpper(words[0])
	return fmt.Sprintf("%.300s", strings.Join(words, " "))
}

// planCommand applies an instruction to the plan's settings, and returns its action if it has one.
func (p *planner) planCommand(ctx context.Context, s *stage, planned *plan, command instructions.Command) (action, error) {
	if arg, ok := command.(*instructions.ArgCommand); ok {
		return nil, p.file.declare(arg, &planned.vars)
	}
	expand := p.counted(planned.vars.expand)
	if expandable, ok := command.(instructions.SupportsSingleWordExpansion); ok {
		if err := expandable.Expand(expand); err != nil {
			if _, shown := problem.As(err); !shown {
				err = invalid("%.500s", err.Error())
			}
			return nil, err
		}
	}
	switch command := command.(type) {
	case *instructions.RunCommand:
		return p.planRun(ctx, s, planned, command)
	case *instructions.CopyCommand:
		return p.planCopy(ctx, s, planned, command, false)
	case *instructions.AddCommand:
		if slices.ContainsFunc(command.SourcePaths, remoteSource.MatchString) {
			return nil, errRemote
		}
		return p.planCopy(ctx, s, planned, &instructions.CopyCommand{
			SourcesAndDest: command.SourcesAndDest, Chown: command.Chown, Chmod: command.Chmod, ExcludePatterns: command.ExcludePatterns,
		}, command.Unpack == nil || *command.Unpack)
	case *instructions.WorkdirCommand:
		if planned.config.WorkingDir = planned.absolute(command.Path); planned.config.WorkingDir == "/" {
			return nil, nil
		}
		return &makeFolder{Path: planned.config.WorkingDir, Owner: planned.config.User}, nil
	default:
		return nil, planned.configure(command, expand)
	}
}

func (p *plan) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", p.config.WorkingDir, name)
}
