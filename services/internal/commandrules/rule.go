package commandrules

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxRuleBytes = 512
	maxRuleWords = 16
)

// rule is a program, with flags and operands that a command must have.
type rule struct {
	text string
	// shipped names the set that the rule is from, if any.
	shipped  string
	program  choice
	flags    []choice
	operands []choice
}

// choice is one word of a rule: patterns of which one must match.
type choice []pattern

func (r rule) String() string {
	if r.shipped != "" {
		return fmt.Sprintf("%q of %s", r.text, r.shipped)
	}
	return fmt.Sprintf("%q", r.text)
}

// parseRules reads one rule, or the name of a shipped set.
func parseRules(text string, action Action) ([]rule, error) {
	switch name := strings.TrimSpace(text); {
	case name == Destructive && action == Allow:
		return nil, fmt.Errorf("%s is for deny or ask", Destructive)
	case name == Destructive:
		return destructive(), nil
	case strings.HasPrefix(name, "@"):
		return nil, fmt.Errorf("there is no such shipped set; use %s", Destructive)
	}
	parsed, err := parseRule(text)
	return []rule{parsed}, err
}

func parseRule(text string) (rule, error) {
	words := strings.Fields(text)
	r := rule{text: strings.Join(words, " ")}
	switch {
	case len(words) == 0:
		return r, errors.New("the rule is empty; name a program")
	case len(text) > maxRuleBytes || len(words) > maxRuleWords:
		return r, fmt.Errorf("a rule has at most %d bytes and %d words", maxRuleBytes, maxRuleWords)
	case !utf8.ValidString(text) || strings.ContainsFunc(r.text, func(c rune) bool { return !unicode.IsPrint(c) }):
		return r, errors.New("the rule holds an invisible character; remove it")
	case strings.ContainsAny(text, "\"'`$;&\\") || strings.ContainsAny(strings.TrimPrefix(r.text, redirection+" "), "<>"):
		return r, errors.New("a rule is one program with its flags and operands, and takes no quotes, variables or operators")
	case strings.Contains(words[0], "/"):
		return r, errors.New("name the program without its folder; the rule matches it in any")
	case strings.HasPrefix(words[0], "-") || strings.Contains(words[0], "="):
		return r, errors.New("a rule must begin with a program")
	}
	for i, text := range words {
		var parsed choice
		for option := range strings.SplitSeq(text, "|") {
			switch {
			case option == "":
				return r, errors.New("| joins the choices for one word, as in -f|--force, and cannot match a pipeline")
			case option == "--":
				return r, errors.New("-- is not a flag; leave it out")
			case isFlag(option) != isFlag(text):
				return r, fmt.Errorf("%q mixes flags and operands; write a rule for each", text)
			}
			parsed = append(parsed, newPattern(tidy(option)))
		}
		switch {
		case i == 0:
			r.program = parsed
		case isFlag(text):
			r.flags = append(r.flags, parsed)
		default:
			r.operands = append(r.operands, parsed)
		}
	}
	return r, nil
}

func isFlag(text string) bool { return len(text) > 1 && text[0] == '-' && text[1] != '|' }

// tidy gives a path its shortest spelling, and leaves a URL or a flag alone.
func tidy(text string) string {
	if !strings.Contains(text, "/") || strings.Contains(text, "://") || isFlag(text) {
		return text
	}
	return path.Clean(text)
}

// pattern is text in which * stands for any characters, slashes included.
type pattern struct {
	text  string
	parts []string
}

func newPattern(text string) pattern { return pattern{text, strings.Split(text, "*")} }

func (p pattern) matches(text string) bool {
	if len(p.parts) == 1 {
		return text == p.text
	}
	rest, ok := strings.CutPrefix(text, p.parts[0])
	for i := 1; ok && i < len(p.parts)-1; i++ {
		_, rest, ok = strings.Cut(rest, p.parts[i])
	}
	return ok && strings.HasSuffix(rest, p.parts[len(p.parts)-1])
}

// couldMatch reports whether a text with that start and end, and anything between, might match.
func (p pattern) couldMatch(head, tail string) bool {
	first, last := p.parts[0], p.parts[len(p.parts)-1]
	wild := len(p.parts) > 1
	return (strings.HasPrefix(first, head) || wild && strings.HasPrefix(head, first)) &&
		(strings.HasSuffix(last, tail) || wild && strings.HasSuffix(tail, last))
}

func (c choice) matches(text string) bool {
	return slices.ContainsFunc(c, func(p pattern) bool { return p.matches(text) })
}
