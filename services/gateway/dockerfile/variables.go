package dockerfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// maxVariableBytes bounds the variables in effect, all together.
	maxVariableBytes = 128 << 10
	// maxExpansionBytes bounds what one word could become, since a few lines can double a value again and again.
	maxExpansionBytes = 4 << 20
)

// replacesAll finds the name in ${name//pattern/text}, which can multiply the length of the text by that of the value.
var replacesAll = regexp.MustCompile(`\$\{([^${}/]*)//`)

var errExpansion = problem.New(problem.TooLarge, "the variables grow too long; pass long values in files")

// proxyArgs reach RUN with no ARG, in either case, and stay out of the cache's keys.
var proxyArgs = []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "ALL_PROXY"}

func isProxyArg(name string) bool { return slices.Contains(proxyArgs, strings.ToUpper(name)) }

// variables are those in effect at one instruction. Of an ARG and an ENV with one name the later holds, as in
// BuildKit, so an ENV takes its name out of args.
type variables struct {
	escape    rune
	args, env map[string]string
	// room is what the expansion under way may still take.
	room int
}

func (v *variables) all() map[string]string {
	all := maps.Clone(v.env)
	maps.Copy(all, v.args)
	return all
}

func (v *variables) lookUp(name string) (string, bool) {
	if value, found := v.args[name]; found {
		return value, true
	}
	value, found := v.env[name]
	return value, found
}

// Get implements shell.EnvGetter.
func (v *variables) Get(name string) (string, bool) {
	value, found := v.lookUp(name)
	if v.room -= len(value); v.room < 0 {
		return "", found
	}
	return value, found
}

// Keys implements shell.EnvGetter.
func (v *variables) Keys() []string { return slices.Collect(maps.Keys(v.all())) }

func (v *variables) expand(word string) (string, error) {
	return v.expandWith(shell.NewLex(v.escape), word)
}

// expandHeredoc leaves quotes as they are.
func (v *variables) expandHeredoc(content string) (string, error) {
	lexer := shell.NewLex('\\')
	lexer.SkipProcessQuotes = true
	return v.expandWith(lexer, content)
}

func (v *variables) expandWith(lexer *shell.Lex, word string) (string, error) {
	v.room = maxExpansionBytes
	for _, match := range replacesAll.FindAllStringSubmatch(word, -1) {
		value, _ := v.lookUp(match[1])
		v.room /= len(value) + 1
	}
	if v.room -= len(word); v.room < 0 {
		return "", errExpansion
	}
	expanded, _, err := lexer.ProcessWord(word, v)
	switch {
	case v.room < 0 || len(expanded) > maxTextBytes:
		return "", errExpansion
	case err != nil:
		return "", invalid("%.500s", err.Error())
	}
	return expanded, nil
}

func (v *variables) set(in map[string]string, name, value string) error {
	if name == "" || strings.Contains(name, "=") {
		return invalid("%.100q cannot name a variable", name)
	}
	in[name] = value
	size := 0
	for _, set := range []map[string]string{v.args, v.env} {
		for name, value := range set {
			size += len(name) + len(value) + entryBytes
		}
	}
	if size > maxVariableBytes {
		return errExpansion
	}
	return nil
}

// entryBytes counts for each variable, so that their number is bounded too.
const entryBytes = 64

// declare carries out an ARG. Its value is the caller's, else its default, else the one from before the first FROM.
func (f *file) declare(command *instructions.ArgCommand, scope *variables) error {
	for _, pair := range command.Args {
		value, found := f.args[pair.Key]
		if !found && pair.Value == nil {
			value, found = f.globals[pair.Key]
		} else if !found {
			var err error
			if value, err = scope.expand(*pair.Value); err != nil {
				return err
			}
			found = true
		}
		if found {
			if err := scope.set(scope.args, pair.Key, value); err != nil {
				return err
			}
		}
	}
	return nil
}
