package commandrules

import (
	"cmp"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxBytes bounds all the text that is parsed for one command, and maxWords all the words that are matched.
	maxBytes = 512 << 10
	maxWords = 8192
	// maxDepth bounds commands within commands, such as a shell's behind a wrapper.
	maxDepth = 16
	// redirection is the program of the call that stands for writing to a file.
	redirection = ">"
)

// Command is what a caller asks to run: a line for the shell, or a program and its arguments.
type Command struct {
	Shell string
	Argv  []string
	// Dir is where it starts, if that is known.
	Dir string
	// HasInput means that the caller sends it input, which a shell would run.
	HasInput bool
}

// Script is the simple commands of a Command. It is parsed once, by the first Set that needs it, on one goroutine.
type Script struct {
	command Command
	done    bool

	calls []call
	// unknown says why calls may not be all.
	unknown string

	bytes, words int
}

// Read returns the script of a command.
func Read(command Command) *Script { return &Script{command: command} }

// scope is the setting in which a command runs.
type scope struct {
	depth int
	// at is shared by the commands that a cd would move.
	at *place
	// input is nil if there is none.
	input *word
}

// place is a shell's folder, which is empty if it is not known, and those that pushd has left.
type place struct {
	dir   string
	below *place
	// unpopped is the folder if no popd has run. One in a function or a branch may not, so a command is judged in both.
	unpopped string
}

func (p *place) calls(words []word) []call {
	if p.unpopped == p.dir {
		return []call{newCall(words, p.dir)}
	}
	return []call{newCall(words, p.dir), newCall(words, p.unpopped)}
}

func (in scope) apart() scope {
	in.at = new(*in.at)
	return in
}

func (s *Script) read() {
	if s.done {
		return
	}
	s.done = true
	in := scope{at: new(place)}
	if path.IsAbs(s.command.Dir) {
		in.at.dir, in.at.unpopped = s.command.Dir, s.command.Dir
	}
	if s.command.HasInput {
		in.input = &anyWords
	}
	if len(s.command.Argv) == 0 {
		s.readText(word{text: s.command.Shell}, in)
		return
	}
	words := make([]word, len(s.command.Argv))
	for i, text := range s.command.Argv {
		words[i].text = text
	}
	s.readCall(words, in)
}

func (s *Script) giveUp(reason string) { s.unknown = cmp.Or(s.unknown, reason) }

// affords counts words and bytes against the bounds.
func (s *Script) affords(words, bytes int) bool {
	s.words, s.bytes = s.words+words, s.bytes+bytes
	if s.words > maxWords || s.bytes > maxBytes {
		s.giveUp("the command is too long")
		return false
	}
	return true
}

// readText reads shell code. The statements before a syntax error count, since a shell would run them.
func (s *Script) readText(code word, in scope) {
	if !code.known() {
		s.giveUp("a shell is given code that is not known before it runs")
	}
	if !s.affords(0, len(code.text)) {
		return
	}
	text := strings.ReplaceAll(code.text, hole, "${_}")
	for statement, err := range syntax.NewParser(syntax.Variant(syntax.LangBash)).StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			s.giveUp("the command cannot be parsed")
		} else {
			s.readStatement(statement, in)
		}
	}
}

func (s *Script) readStatement(statement *syntax.Stmt, in scope) {
	if !s.affords(1, 0) {
		return
	}
	for _, redirect := range statement.Redirs {
		s.readWithin(redirect, in)
		in.input = cmp.Or(s.readRedirect(redirect, in), in.input)
	}
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		right := in
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			in, right = in.apart(), in.apart()
			right.input = &anyWords
		}
		s.readStatement(command.X, in)
		s.readStatement(command.Y, right)
	case *syntax.CallExpr:
		s.readWithin(command, in)
		var words []word
		for i := 0; i < len(command.Args) && len(words) <= maxWords; i++ {
			words = append(words, wordsOf(command.Args[i])...)
		}
		s.readCall(words, in)
	case *syntax.DeclClause:
		s.readWithin(command, in)
		s.readCall([]word{{text: command.Variant.Value}}, in)
	default:
		s.readWithin(command, in)
	}
}

// readWithin reads the statements inside a node: those of substitutions, blocks, loops and functions.
func (s *Script) readWithin(root syntax.Node, in scope) {
	if _, ok := root.(*syntax.Subshell); ok {
		in = in.apart()
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			s.readStatement(node, in)
			return false
		case *syntax.CmdSubst, *syntax.ProcSubst:
			if node != root {
				s.readWithin(node, in.apart())
				return false
			}
		}
		return true
	})
}

// readRedirect notes a write to a file, and returns the input that the redirection gives, if any.
func (s *Script) readRedirect(redirect *syntax.Redirect, in scope) *word {
	target := wordOf(redirect.Word.Parts, false)
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if redirect.Hdoc == nil {
			return &word{}
		}
		if redirect.Word.Lit() != target.text { // A quoted delimiter keeps the document as it is.
			return &word{text: redirect.Hdoc.Lit()}
		}
		return new(wordOf(redirect.Hdoc.Parts, true))
	case syntax.WordHdoc:
		return &target
	case syntax.RdrIn, syntax.DplIn:
		return &anyWords
	default:
		// Writing to "$file" is too common to ask about.
		if head, _ := target.ends(); head != "" && s.affords(2, 0) {
			target.splits = false
			s.calls = append(s.calls, in.at.calls([]word{{text: redirection}, target})...)
		}
		return nil
	}
}

// readCall notes a simple command, and then those that it runs.
func (s *Script) readCall(words []word, in scope) {
	if len(words) == 0 {
		return
	}
	if in.depth++; in.depth > maxDepth {
		s.giveUp("the command is nested too deeply")
		return
	}
	calls := in.at.calls(words[:min(len(words), max(maxWords-s.words, 1))])
	c := calls[0]
	if s.words <= maxWords {
		s.calls = append(s.calls, calls...)
	}
	if !s.affords(len(words), 0) {
		return
	}
	if program := c.program; !program.known() || program.splits || program.glob && program.text != "[" {
		s.giveUp("the name of a program is not known before it runs")
		return
	}
	s.readInner(c.program.text, words[1:], in)
}
