// Package userfile reads env files and policy files as people save them, and says on which line a fault is.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const maxFileBytes = 4 << 20

// position matches how the API names a part of a request, such as network.allow[2].paths or "policy.commands.deny.0".
var position = regexp.MustCompile(`[\w-]+(\.[\w-]+|\[\d+\])*`)

// Source remembers where a file says what.
type Source struct {
	path string
	// lines are by position, such as "network.allow.2", and names by the name of a profile or secret.
	lines, names map[string]int
}

func newSource(path string) *Source {
	return &Source{path: path, lines: map[string]int{}, names: map[string]int{}}
}

func (s *Source) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.path, line, fmt.Errorf(format, args...))
}

func (s *Source) read() (string, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(saved) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB; check that it is the file that you mean", s.path, maxFileBytes>>20)
	}
	text := textfile.Decode(saved)
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", s.errorf(i+1, "this is not text in UTF-8 or UTF-16; save the file as UTF-8")
		}
	}
	return text, nil
}

// Blame adds the file and the line to a refusal of something that the file says. Any other error stays as it is.
func (s *Source) Blame(err error) error {
	refusal, refused := errors.AsType[*glovebox.Error](err)
	if s == nil || !refused || refusal.Status >= 429 {
		return err
	}
	words := position.FindAllString(refusal.Detail, -1)
	for i, word := range words {
		// Elsewhere in a sentence, "network" is only a word.
		if i > 0 && words[i-1] != "field" && !strings.ContainsAny(word, "._[") {
			continue
		}
		if line := s.lines[strings.NewReplacer("[", ".", "]", "").Replace(strings.TrimPrefix(word, "policy."))]; line > 0 {
			return s.errorf(line, "%w", err)
		}
	}
	for i, word := range words {
		if line := s.names[word]; line > 0 && i > 0 && (words[i-1] == "profile" || words[i-1] == "secret" || words[i-1] == "named") {
			return s.errorf(line, "%w", err)
		}
	}
	return err
}

// At adds the file and the line of a variable to an error.
func (s *Source) At(variable string, err error) error {
	return s.errorf(s.lines["env."+variable], "%w", err)
}
