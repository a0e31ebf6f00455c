package commandrules

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

type certainty int

const (
	never certainty = iota
	maybe
	surely
)

// withSubcommands are the programs whose first operand says what they do, so that "git commit -m push" is no push.
var withSubcommands = strings.Fields(`apt apt-get cargo docker gh git go helm kubectl npm pip pip3 pnpm podman
	systemctl terraform tofu uv yarn`)

// unbundled are the programs for which -abc is one flag.
var unbundled = strings.Fields(`find go java terraform tofu`)

// call is a simple command.
type call struct {
	// program has lost its folder.
	program  word
	flags    []string
	operands []operand
	// open are the arguments that may turn out to be flags.
	open []word
	// subcommands is how many of the first operands may be the subcommand, since a flag's value looks like an operand.
	subcommands int
}

type operand struct {
	word
	// spellings are the texts that a known operand amounts to.
	spellings []string
}

func newCall(words []word, dir string) call {
	c := call{program: words[0]}
	c.program.text = c.program.text[strings.LastIndexByte(c.program.text, '/')+1:]
	flagsEnded, afterFlag := c.program.text == redirection, false
	for _, w := range words[1:] {
		if !flagsEnded && w.text == "--" {
			flagsEnded, afterFlag = true, false
			continue
		}
		head, _ := w.ends()
		flag := !flagsEnded && isFlag(w.text)
		if !flagsEnded && !w.known() && (w.splits || (head == "" || flag) && !strings.Contains(head, "=") && !strings.Contains(w.text, "/")) {
			c.open = append(c.open, w)
		}
		if flag {
			c.flags = append(c.flags, w.text)
		}
		if !flag || w.splits {
			c.operands = append(c.operands, operand{w, spellings(w, dir)})
			if c.subcommands == 0 && !afterFlag && w.known() {
				c.subcommands = len(c.operands)
			}
		}
		afterFlag = flag && !strings.Contains(head, "=")
	}
	if c.subcommands == 0 || !slices.Contains(withSubcommands, c.program.text) {
		c.subcommands = len(c.operands)
	}
	return c
}

func spellings(w word, dir string) []string {
	if !w.known() {
		return nil
	}
	all := []string{tidy(w.text)}
	if dir != "" && w.text != "" && !isAbsolute(w.text) {
		all = append(all, path.Join(dir, w.text))
	}
	for _, text := range all {
		if w.glob && path.Base(text) == "*" {
			all = append(all, path.Dir(text)) // All that a folder holds is as good as the folder.
		}
	}
	return all
}

func isAbsolute(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~")
}

func (c *call) String() string {
	if c.program.text == redirection {
		return "a redirection"
	}
	return fmt.Sprintf("%.64q", strings.ReplaceAll(c.program.text, hole, "..."))
}

// catches is the wide reading of a rule, for deny and ask: its operands may be anywhere, as long as they are in order.
func (r rule) catches(c *call) certainty {
	if !c.program.known() {
		return never // The whole script is unknown already.
	}
	if !r.program.matches(c.program.text) {
		return never
	}
	missing := 0
	for _, flag := range r.flags {
		if !c.hasFlag(flag, true) {
			missing++
		}
	}
	sure, possible := c.hasOperands(r.operands, surely), c.hasOperands(r.operands, maybe)
	// A quoted variable is one word, so it can be the missing flags, bundled, or a missing operand, but not both.
	onlyOne := len(c.open) == 1 && !c.open[0].splits && !sure &&
		!slices.ContainsFunc(c.operands, func(o operand) bool { return !o.known() && o.word != c.open[0] })
	switch {
	case missing == 0 && sure:
		return surely
	case !possible, missing > 0 && (len(c.open) == 0 || onlyOne):
		return never
	default:
		return maybe
	}
}

// permits is the narrow reading, for allow: the rule's operands must be the command's first.
func (r rule) permits(c *call) bool {
	if !c.program.known() || !r.program.matches(c.program.text) || len(c.operands) < len(r.operands) {
		return false
	}
	for i, wanted := range r.operands {
		if o := c.operands[i]; !o.known() || !wanted.matches(o.spellings[0]) {
			return false
		}
	}
	return !slices.ContainsFunc(r.flags, func(flag choice) bool { return !c.hasFlag(flag, false) })
}

func (c *call) hasFlag(wanted choice, abbreviated bool) bool {
	return slices.ContainsFunc(wanted, func(p pattern) bool {
		for _, flag := range c.flags {
			name, _, _ := strings.Cut(flag, "=")
			if p.matches(flag) || p.matches(name) ||
				abbreviated && len(name) > 2 && strings.HasPrefix(name, "--") && strings.HasPrefix(p.text, name) && !strings.Contains(p.text, "=") {
				return true
			}
		}
		if name, value, ok := strings.Cut(p.text, "="); ok {
			return slices.Contains(c.flags, name) && c.hasOperands([]choice{{newPattern(value)}}, surely)
		}
		return p.text[1] != '-' && !slices.Contains(unbundled, c.program.text) &&
			!strings.ContainsFunc(p.text[1:], func(letter rune) bool { return !c.hasLetter(letter) })
	})
}

func (c *call) hasLetter(letter rune) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return flag[1] != '-' && strings.ContainsRune(flag[1:], letter) })
}

func (c *call) hasOperands(wanted []choice, atLeast certainty) bool {
	found := 0
	for i := 0; i < len(c.operands) && found < len(wanted); i++ {
		o := c.operands[i]
		if found == 0 && i >= c.subcommands && !strings.ContainsAny(wanted[0][0].text, "*/") {
			return false
		}
		if o.splits && atLeast == maybe {
			return true
		}
		if o.fits(wanted[found]) >= atLeast {
			found++
		}
	}
	return found == len(wanted)
}

func (o operand) fits(wanted choice) certainty {
	if !o.known() {
		head, tail := o.ends()
		if tail = strings.TrimRight(tail, "/*."); strings.Contains(tail, "..") {
			tail = ""
		}
		if slices.ContainsFunc(wanted, func(p pattern) bool { return p.couldMatch(strings.TrimRight(head, "/"), tail) }) {
			return maybe
		}
		return never
	}
	for _, text := range o.spellings {
		for _, p := range wanted {
			if p.matches(text) || o.glob && len(p.parts) == 1 && expandsTo(text, p.text) {
				return surely
			}
		}
	}
	return never
}

// expandsTo reports whether a shell could turn the glob into the file's name.
func expandsTo(glob, name string) bool {
	isHidden := func(text string) bool { return strings.HasPrefix(path.Base(text), ".") }
	matches, _ := path.Match(glob, name) // A malformed glob stands for itself.
	return matches && isAbsolute(glob) == isAbsolute(name) && isHidden(glob) == isHidden(name)
}
