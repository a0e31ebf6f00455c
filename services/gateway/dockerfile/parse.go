// Package dockerfile makes images in sandboxes: from a Dockerfile with its context, and from a snapshot.
//
// A build parses the file, plans every step that its target needs, and only then runs those that are not cached. So
// all that is wrong with the file itself shows before anything runs.
package dockerfile

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const (
	maxTextBytes = 256 << 10
	maxLines     = 10_000
	maxLineBytes = 64<<10 - 2
	platform     = "linux/" + runtime.GOARCH
)

var standardSyntax = regexp.MustCompile(`(^|/)docker/dockerfile(-upstream)?($|[:@])`)

// file is a parsed Dockerfile.
type file struct {
	escape rune
	// args are the caller's, and globals those in effect before the first FROM.
	args, globals map[string]string
	// declared has the names in the file's ARG instructions.
	declared map[string]bool
	stages   []*stage
	target   *stage
}

// stage is a FROM with the instructions after it.
type stage struct {
	instructions.Stage
	index int
	// base is set by check.
	base    origin
	checked bool
}

// origin is where files come from: a stage, an image by its reference, or with neither the context.
type origin struct {
	stage *stage
	image string
}

// Check reports what is wrong with a Dockerfile, as far as that shows without its context and its images.
func Check(saved []byte, args map[string]string, target string) error {
	_, err := parse(saved, args, target)
	return err
}

func parse(saved []byte, args map[string]string, target string) (*file, error) {
	text := textfile.Decode(saved)
	if err := checkText(text); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(strings.NewReader(text))
	if located, ok := errors.AsType[*parser.LocationError](err); ok {
		fault := strings.Replace(err.Error(), "unterminated heredoc",
			"the heredoc has no end; close it with a line that holds its name alone, with no space around it", 1)
		return nil, atLine(max(lineOf(located.Locations[0]), 1), invalid("%.500s", fault))
	} else if err != nil {
		return nil, invalid("the Dockerfile cannot be read: %.500s", err.Error())
	}
	f := &file{escape: parsed.EscapeToken, args: args, globals: platformArgs(), declared: map[string]bool{}}
	for name := range f.globals {
		f.declared[name] = true
	}
	for _, node := range parsed.AST.Children {
		if err := f.add(node); err != nil {
			return nil, atLine(node.StartLine, err)
		}
	}
	if len(f.stages) == 0 {
		return nil, invalid("the Dockerfile has no FROM; begin it with one, such as FROM base")
	}
	if f.target = f.stages[len(f.stages)-1]; target != "" {
		if f.target = f.stageNamed(target); f.target == nil {
			return nil, invalid("the Dockerfile has no stage %.200q; give as target a name that follows AS in a FROM", target)
		}
	}
	return f, f.check(f.target)
}

// ErrTooLarge refuses a Dockerfile's text.
var ErrTooLarge = problem.New(problem.TooLarge, "the Dockerfile has more than %d KiB or %d lines; move its long parts to the context",
	maxTextBytes>>10, maxLines)

func checkText(text string) error {
	if len(text) > maxTextBytes || strings.Count(text, "\n") > maxLines {
		return ErrTooLarge
	}
	for index, line := range strings.Split(text, "\n") {
		switch {
		case strings.ContainsRune(line, 0):
			return atLine(index+1, invalid("there is a NUL byte; save the file as UTF-8 text"))
		case len(line) > maxLineBytes:
			return atLine(index+1, invalid("the line has more than %d bytes; split it", maxLineBytes))
		}
	}
	if syntax, _, location, found := parser.DetectSyntax([]byte(text)); found && !standardSyntax.MatchString(syntax) {
		return atLine(max(lineOf(location), 1), invalid("the syntax %.200q is not supported; use docker/dockerfile, or name none", syntax))
	}
	return nil
}

func platformArgs() map[string]string {
	args := map[string]string{}
	for _, side := range []string{"BUILD", "TARGET"} {
		args[side+"PLATFORM"], args[side+"OS"], args[side+"ARCH"], args[side+"VARIANT"] = platform, "linux", runtime.GOARCH, ""
	}
	return args
}

func (f *file) add(node *parser.Node) error {
	if !utf8.ValidString(node.Original) ||
		slices.ContainsFunc(node.Heredocs, func(heredoc parser.Heredoc) bool { return !utf8.ValidString(heredoc.Content) }) {
		return invalid("the instruction is not UTF-8; save the file as UTF-8")
	}
	instruction, err := instructions.ParseInstruction(node)
	if err != nil {
		return invalid("%.500s", err.Error())
	}
	if arg, ok := instruction.(*instructions.ArgCommand); ok {
		for _, pair := range arg.Args {
			f.declared[pair.Key] = true
		}
		if len(f.stages) == 0 {
			return f.declare(arg, &variables{escape: f.escape, args: f.globals})
		}
	}
	switch instruction := instruction.(type) {
	case *instructions.Stage:
		if instruction.Name != "" && f.stageNamed(instruction.Name) != nil {
			return invalid("an earlier stage is also named %.200q; rename one", instruction.Name)
		}
		f.stages = append(f.stages, &stage{Stage: *instruction, index: len(f.stages)})
	case instructions.Command:
		if len(f.stages) == 0 {
			return invalid("only ARG can come before the first FROM")
		}
		f.stages[len(f.stages)-1].AddCommand(instruction)
	}
	return nil
}

func (f *file) stageNamed(name string) *stage {
	for _, candidate := range f.stages {
		if strings.EqualFold(candidate.Name, name) {
			return candidate
		}
	}
	return nil
}

// originOf reads the from of a COPY or a mount.
func (f *file) originOf(user *stage, from string) (origin, error) {
	if from == "" {
		return origin{}, nil
	}
	named := f.stageNamed(from)
	switch number, err := strconv.Atoi(from); {
	case strings.Contains(from, "$"):
		return origin{}, invalid("from cannot hold a variable; give the image a stage of its own, with FROM and AS")
	case err == nil && number >= 0 && number < user.index:
		return origin{stage: f.stages[number]}, nil
	case err == nil, named != nil && named.index >= user.index:
		return origin{}, invalid("there is no stage %.200q before this one", from)
	case named != nil:
		return origin{stage: named}, nil
	default:
		return origin{image: from}, nil
	}
}

func lineOf(location []parser.Range) int {
	if len(location) == 0 {
		return 0
	}
	return location[0].Start.Line
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

// lineError is a problem that names its line already.
type lineError struct{ error }

func (e lineError) Unwrap() error { return e.error }

// atLine names the line in a problem. The first line that is named stays, since one stage's line can lead to another's.
func atLine(line int, err error) error {
	if _, named := errors.AsType[lineError](err); named || err == nil {
		return err
	}
	shown, ok := problem.As(err)
	if !ok {
		return fmt.Errorf("line %d: %w", line, err)
	}
	detail := fmt.Sprintf("line %d of the Dockerfile: %s", line, strings.ToValidUTF8(shown.Detail, "?"))
	return lineError{&problem.Error{Code: shown.Code, Detail: detail, Quota: shown.Quota}}
}
