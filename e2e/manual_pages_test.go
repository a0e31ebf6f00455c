package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// page is a Markdown file of the manual, named from the repository's root.
type page struct{ name, text string }

type example struct{ language, text string }

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func readPage(t *testing.T, name string) page {
	text, err := os.ReadFile(filepath.Join("..", name))
	require.NoError(t, err)
	return page{name, string(text)}
}

func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "sdk/*/README.md", "examples/README.md"} {
		files, err := filepath.Glob(filepath.Join("..", pattern))
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			pages = append(pages, readPage(t, strings.TrimPrefix(file, "../")))
		}
	}
	return pages
}

func (p page) examples() (examples []example) {
	for _, block := range fence.FindAllStringSubmatch(p.text, -1) {
		examples = append(examples, example{block[1], block[2]})
	}
	return examples
}

func (p page) prose() string { return fence.ReplaceAllString(p.text, "") }

// exampleIn returns a page's first example in the language that has the text.
func exampleIn(t *testing.T, name, language, mention string) string {
	for _, example := range readPage(t, name).examples() {
		if example.language == language && strings.Contains(example.text, mention) {
			return example.text
		}
	}
	require.FailNow(t, "no example", "%s has no %s with %q", name, language, mention)
	return ""
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func (p page) anchors() (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w\- ]`)
	for _, heading := range captures(`(?m)^#+ (.*)$`, p.prose()) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, from := range manual(t) {
		for _, link := range captures(`\]\(([^):\s]+)\)`, from.prose()) {
			file, anchor, _ := strings.Cut(link, "#")
			to := from.name
			if file != "" {
				to = filepath.Join(filepath.Dir(from.name), file)
			}
			if _, err := os.Stat(filepath.Join("..", to)); assert.NoError(t, err, from.name) && anchor != "" {
				assert.Contains(t, readPage(t, to).anchors(), anchor, "%s links to %s", from.name, link)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, contents, found := strings.Cut(readPage(t, "README.md").text, "## The manual")
	require.True(t, found)
	for _, page := range manual(t) {
		if strings.HasPrefix(page.name, "docs/") {
			assert.True(t, strings.Contains(contents, "("+page.name+")"), page.name)
		}
	}
}

func TestTheManualsJSONIsWellFormed(t *testing.T) {
	for _, page := range manual(t) {
		for _, example := range page.examples() {
			if example.language != "json" {
				continue
			}
			var err error
			for decoder := json.NewDecoder(strings.NewReader(example.text)); err == nil; {
				err = decoder.Decode(new(any))
			}
			assert.ErrorIs(t, err, io.EOF, "%s: %s", page.name, example.text)
		}
	}
}

// Commands that set up a host cannot run here. `make test-deploy` does what they do, and this keeps their names true.
func TestTheManualsCommandsForHostsExist(t *testing.T) {
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	targets := captures(`(?m)^([a-z-]+):`, readPage(t, "Makefile").text)
	for _, page := range manual(t) {
		code := captures("`([^`\n]+)`", page.prose())
		for _, example := range page.examples() {
			if example.language == "sh" {
				code = append(code, regexp.MustCompile(` +#.*|\\\n`).ReplaceAllString(example.text, ""))
			}
		}
		text := strings.Join(code, "\n")
		for _, target := range captures(`(?m)(?:^|=\S+ )make ([a-z-]+)`, text) {
			assert.Contains(t, targets, target, page.name)
		}
		for _, file := range captures(`(?m)(?:^| )((?:scripts|deploy)/[a-z0-9./-]+\.\w+)`, text) {
			assert.FileExists(t, filepath.Join("..", file), page.name)
		}
		for _, line := range slices.Compact(slices.Sorted(slices.Values(captures(`gloveboxd ([a-z][^\n|;>]*)`, text)))) {
			assert.NoError(t, checkCommandLine(program, line), page.name)
		}
	}
}

func checkCommandLine(program, line string) error {
	command := strings.Fields(regexp.MustCompile(`^([a-z][a-z-]*( |$))+`).FindString(line))
	help, err := exec.Command(program, append(command, "--help")...).CombinedOutput()
	if err != nil || !strings.Contains(string(help), "gloveboxd "+strings.Join(command, " ")) {
		return fmt.Errorf("gloveboxd has no command for %q", line)
	}
	flags := captures(`(--[a-z0-9-]+)`, string(help))
	for _, flag := range captures(` (--[a-z0-9-]+)`, line) {
		if !slices.Contains(flags, flag) {
			return fmt.Errorf("gloveboxd has no flag %s for %q", flag, line)
		}
	}
	return nil
}
