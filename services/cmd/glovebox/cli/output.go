package cli

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/term"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

// table says how items of one kind are shown to people. Its first column names an item.
type table[Item any] struct {
	header string
	row    func(Item) []any
}

func (t table[Item]) list(s *session, all iter.Seq2[Item, error]) error {
	items, err := glovebox.Collect(all)
	if err != nil {
		return err
	}
	if s.json {
		return display.JSON(os.Stdout, items)
	}
	return t.write(s, strings.Fields(t.header), items...)
}

func (t table[Item]) show(s *session, item *Item, err error) error {
	if err != nil {
		return err
	}
	if s.json {
		return display.JSON(os.Stdout, item)
	}
	return t.write(s, strings.Fields(t.header), *item)
}

// follow shows one item of a stream.
func (t table[Item]) follow(s *session, item Item) error {
	if s.json {
		return display.JSONLine(os.Stdout, item)
	}
	return t.write(s, nil, item)
}

func (t table[Item]) write(s *session, header []string, items ...Item) error {
	rows := make([][]any, len(items))
	for i, item := range items {
		if rows[i] = t.row(item); s.quiet {
			rows[i] = rows[i][:1]
		}
	}
	if s.quiet {
		header = nil
	}
	return display.Table(os.Stdout, header, rows)
}

// print writes value for a script, and lines otherwise.
func (s *session) print(value any, lines ...string) error {
	if s.json {
		return display.JSON(os.Stdout, value)
	}
	for _, line := range lines {
		if _, err := fmt.Println(display.Line(line)); err != nil {
			return err
		}
	}
	return nil
}

// printDocument writes what has no form as a table.
func printDocument(value any, err error) error {
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, value)
}

// progress draws only for a person who is watching, unless it is forced.
func (s *session) progress(total int64, forced bool) *display.Progress {
	if forced || !s.quiet && !s.json && isTerminal(os.Stderr) {
		return display.NewProgress(os.Stderr, total)
	}
	return display.NewProgress(io.Discard, total)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// first returns the start of a list, or all of it for a count of 0.
func first[Item any](count int, all iter.Seq2[Item, error]) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		left := count
		for item, err := range all {
			if left--; !yield(item, err) || left == 0 {
				return
			}
		}
	}
}
