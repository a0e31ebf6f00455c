package commandrules

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// hole stands in a word's text for what only running it would show. No command holds it.
	hole = "\x00"
	// maxBraceWords bounds what one {a,b} may expand to.
	maxBraceWords = 64
	maxBraces     = 16
)

// word is an argument without its quotes.
type word struct {
	text string
	// splits means that it may become any number of words, and glob that the shell would match it against files.
	splits, glob bool
}

var anyWords = word{text: hole, splits: true}

func (w word) known() bool { return !strings.Contains(w.text, hole) }

// ends returns what is known of the word's start and of its end.
func (w word) ends() (head, tail string) {
	head, _, _ = strings.Cut(w.text, hole)
	return head, w.text[strings.LastIndex(w.text, hole)+1:]
}

// wordsOf expands braces and removes quotes.
func wordsOf(parsed *syntax.Word) (words []word) {
	whole := wordOf(parsed.Parts, false)
	braces := 0
	for _, part := range parsed.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(literal.Value, "{")
		}
	}
	if braces > maxBraces {
		return []word{anyWords}
	}
	split := &syntax.Word{Parts: slices.Clone(parsed.Parts)}
	if braces == 0 || !syntax.SplitBraces(split) {
		return []word{whole}
	}
	for one, err := range expand.BracesSeq(nil, split) {
		if err != nil || len(words) == maxBraceWords || len(words)*len(whole.text) > maxBytes {
			return append(words, anyWords)
		}
		words = append(words, wordOf(one.Parts, false))
	}
	return words
}

func wordOf(parts []syntax.WordPart, quoted bool) (w word) {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.glob = unescape(&text, part.Value, quoted) || w.glob
		case *syntax.SglQuoted:
			text.WriteString(singleQuoted(part))
		case *syntax.DblQuoted:
			inner := wordOf(part.Parts, true)
			text.WriteString(inner.text)
			w.splits = w.splits || inner.splits
		case *syntax.ParamExp:
			if isHome(part) && text.Len() == 0 {
				text.WriteString("~")
				continue
			}
			text.WriteString(hole)
			w.splits = w.splits || !quoted || part.Index != nil || part.Excl || part.Param != nil && part.Param.Value == "@"
		case *syntax.ProcSubst:
			text.WriteString("/dev/fd/63")
		case *syntax.ArithmExp:
			text.WriteString(hole)
		default:
			text.WriteString(hole)
			w.splits = w.splits || !quoted
		}
	}
	w.text = text.String()
	return w
}

// unescape writes a literal without its backslashes, and reports whether it has a live glob character.
func unescape(text *strings.Builder, literal string, quoted bool) (glob bool) {
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		} else if !quoted && strings.IndexByte("*?[", literal[i]) >= 0 {
			glob = true
		}
		text.WriteByte(literal[i])
	}
	return glob
}

func singleQuoted(part *syntax.SglQuoted) string {
	if !part.Dollar {
		return part.Value
	}
	text, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
	if err != nil {
		return hole
	}
	return text
}

func isHome(p *syntax.ParamExp) bool {
	return p.Param != nil && p.Param.Value == "HOME" && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil &&
		p.Repl == nil && p.Exp == nil
}
