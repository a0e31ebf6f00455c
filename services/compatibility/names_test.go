package compatibility

import (
	"fmt"
	"go/ast"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// namesFile has a line for each thing outside the spec that a program can depend on.
const namesFile = "names.txt"

func TestNoNameIsGone(t *testing.T) {
	today := currentNames(t)
	eachRelease(t, func(t *testing.T, release string) {
		gone := slices.DeleteFunc(lines(read(t, path.Join(release, namesFile))), func(name string) bool {
			_, found := slices.BinarySearch(today, name)
			return found
		})
		assert.Empty(t, gone, "programs use these, so keep each beside whatever replaces it")
	})
	assert.Subset(t, today, []string{
		"error sandbox_paused 409",
		"glovebox admin hosts drain",
		"glovebox ls -l VALUE",
		"glovebox ls --json",
		"gloveboxd agent --cache-mib VALUE",
		"go Sandbox.Fork func(context.Context, int, ...CallOption) ([]*Sandbox, error)",
		"python AsyncSandbox.ports.share",
		"python Sandbox.get(id)",
		"python Sandbox.get takes client",
		"python errors.SandboxPaused is a Conflict",
		"python models.Sandbox.state",
	}, "a kind of name is no longer found")
}

func currentNames(t *testing.T) []string {
	names := slices.Concat(errorCodes(t), commandNames(t, "glovebox"), commandNames(t, "gloveboxd"), goSDKNames(t), pythonSDKNames(t))
	slices.Sort(names)
	return slices.Compact(names)
}

func errorCodes(t *testing.T) (names []string) {
	for _, file := range parse(t, "services/internal/problem/problem.go") {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Code" {
				if code := problem.Code(strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`)); code != problem.StaleEpoch {
					names = append(names, fmt.Sprintf("error %s %d", code, code.Status()))
				}
			}
		}
	}
	return names
}

var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(\S*)( \S)?`)

// commandNames asks the built program for a command's flags, and for the commands below it.
func commandNames(t *testing.T, words ...string) []string {
	ask := func(arguments ...string) string {
		return output(t, exec.Command(filepath.Join(root, "bin", words[0]), arguments...))
	}
	name, help := strings.Join(words, " "), ask(slices.Concat(words[1:], []string{"--help"})...)
	names := []string{name}
	for _, flag := range flagInHelp.FindAllStringSubmatch(help, -1) {
		for _, form := range flag[1:3] {
			if form != "" && flag[4] != "" {
				names = append(names, name+" "+form+" VALUE")
			} else if form != "" {
				names = append(names, name+" "+form)
			}
		}
	}
	if strings.Contains(help, name+" [command]") {
		for _, line := range lines(ask(slices.Concat([]string{"__complete"}, words[1:], []string{""})...)) {
			if below, _, found := strings.Cut(line, "\t"); found && below != "help" {
				names = append(names, commandNames(t, slices.Concat(words, []string{below})...)...)
			}
		}
	}
	return names
}

func pythonSDKNames(t *testing.T) (names []string) {
	python := exec.Command(filepath.Join(root, ".tools/python/sdk/bin/python"), "-B", "python_names.py")
	python.Env = []string{"PYTHONPATH=" + filepath.Join(root, "sdk/python/src")}
	for _, name := range lines(output(t, python)) {
		names = append(names, "python "+name)
	}
	return names
}

func output(t *testing.T, command *exec.Cmd) string {
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(t, err, "`make test` builds and installs what this needs: %s: %s", command, &complaints)
	return string(printed)
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
