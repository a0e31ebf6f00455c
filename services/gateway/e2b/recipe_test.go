package e2b

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// No argument of a step adds an instruction to the Dockerfile, or swallows the next one.
func FuzzStep(f *testing.F) {
	fuzzseed.Add(f, "RUN|cat <<EOF\nx\nEOF|root", "COPY|a/*.go|/b c/|user|755", "ENV|A|$B \"c\"\r\n\\", "WORKDIR|/a\\", "USER|1:2",
		"COPY|a <<EOF b|c <<EOF d")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(strings.ToValidUTF8(text, ""), "|")
		d := &dockerfile{user: "user", args: map[string]string{}}
		d.add("FROM base")
		if len(text) > 1000 || d.addStep(step{Type: words[0], Args: words[1:]}) != nil {
			return
		}
		d.add("USER last")
		parsed, err := parser.Parse(strings.NewReader(d.text.String()))
		require.NoError(t, err, d.text.String())
		assert.Len(t, parsed.AST.Children, len(d.lineSteps), d.text.String())
	})
}

func TestOnlyE2BsOwnImagesHaveAStandIn(t *testing.T) {
	for image, template := range map[string]string{
		"e2bdev/base":                                   "base",
		"e2bdev/code-interpreter:latest":                "code",
		"e2bdev/base@sha256:" + strings.Repeat("a", 64): "base",
		name.DefaultRegistry + "/e2bdev/base":           "base",
		"registry.example.com/e2bdev/base":              "",
		"python:3":                                      "",
		"":                                              "",
	} {
		assert.Equal(t, template, standInFor(image), image)
	}
}
