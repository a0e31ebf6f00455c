package commandrules

import (
	"path"
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	// valued are the flags that take a value, and code those of them whose value is shell code.
	valued, code string
	// inert are the flags with which it runs nothing, and shell those with which it starts a shell.
	inert, shell string
	// operands come before the command.
	operands int
	// joins means that the command's words are joined and given to a shell.
	joins bool
	// appends means that the command gets further arguments from the input.
	appends bool
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"busybox": {},
	"chroot":  {valued: "--userspec --groups", operands: 1},
	"chrt":    {operands: 1},
	"command": {inert: "-v -V"},
	"doas":    {valued: "-u -C", shell: "-s"},
	"env":     {valued: "-u --unset -C --chdir -a --argv0", code: "-S --split-string"},
	"eval":    {joins: true},
	"exec":    {valued: "-a"},
	"flock":   {valued: "-w --wait --timeout -E --conflict-exit-code", code: "-c --command", operands: 1},
	"ionice":  {valued: "-c --class -n --classdata"},
	"nice":    {valued: "-n --adjustment"},
	"nohup":   {},
	"nsenter": {valued: "-t --target -S --setuid -G --setgid"},
	"prlimit": {valued: "-o --output"},
	"runuser": {valued: "-u --user -g --group -G -s --shell", code: "-c --command"},
	"setpriv": {valued: "--reuid --regid --groups --inh-caps --ambient-caps --bounding-set"},
	"setsid":  {},
	"stdbuf":  {valued: "-i --input -o --output -e --error"},
	"strace":  {valued: "-e -o -p -s -u -E -P"},
	"su":      {valued: "-g --group -G -s --shell", code: "-c --command", operands: 1},
	"sudo": {
		valued: "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -r --role -t --type -T --command-timeout -U --other-user",
		inert:  "-l --list", shell: "-s --shell -i --login",
	},
	"taskset": {operands: 1},
	"time":    {valued: "-f --format -o --output"},
	"timeout": {valued: "-s --signal -k --kill-after", operands: 1},
	"unshare": {valued: "-R --root -w --wd -S --setuid -G --setgid"},
	"watch":   {valued: "-n --interval", joins: true},
	"xargs": {
		valued:  "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars --process-slot-var",
		appends: true,
	},
}

var shells = strings.Fields("sh ash bash dash ksh mksh zsh")

// readInner reads what a program is told to run.
func (s *Script) readInner(program string, arguments []word, in scope) {
	if w, ok := wrappers[program]; ok {
		s.readWrapped(program, w, arguments, in)
		return
	}
	if slices.Contains(shells, program) {
		s.readShell(arguments, in.apart())
		return
	}
	if len(arguments) > 0 && arguments[0].text == "--" {
		arguments = arguments[1:]
	}
	switch program {
	case "cd", "pushd":
		if program == "pushd" {
			in.at.below = new(*in.at)
		}
		in.at.dir, in.at.unpopped = changeDir(in.at.dir, arguments), changeDir(in.at.unpopped, arguments)
	case "popd":
		if below := in.at.below; below != nil {
			in.at.dir, in.at.below = below.dir, below.below
		}
	case ".", "source":
		s.readFile(arguments, in)
	case "trap":
		if len(arguments) > 1 && !strings.HasPrefix(arguments[0].text, "-") {
			s.readText(arguments[0], in.apart())
		}
	case "alias":
		for _, definition := range arguments {
			if _, code, ok := strings.Cut(definition.text, "="); ok {
				s.readText(word{text: code}, in.apart())
			}
		}
	case "find":
		s.readFind(arguments, in.apart())
	}
}

func changeDir(dir string, arguments []word) string {
	if len(arguments) == 0 {
		return "~"
	}
	switch target := arguments[len(arguments)-1]; {
	case !target.known() || target.text == "-":
		return ""
	case isAbsolute(target.text):
		return target.text
	case dir == "":
		return ""
	default:
		return path.Join(dir, target.text)
	}
}

// option is a wrapper's flag.
type option struct {
	name  string
	value word
}

func listed(flags, name string) bool {
	return slices.ContainsFunc(strings.Fields(flags), func(flag string) bool {
		return flag == name || len(name) > 3 && strings.HasPrefix(flag, name) // A long flag may be abbreviated.
	})
}

// options reads the flags in the first argument, and returns the arguments that follow them and their value.
func (w wrapper) options(arguments []word) (found []option, rest []word) {
	text, rest := arguments[0].text, arguments[1:]
	takesValue := func(name string) bool { return listed(w.valued, name) || listed(w.code, name) }
	var last option
	var attached bool
	if strings.HasPrefix(text, "--") {
		last.name, last.value.text, attached = strings.Cut(text, "=")
	} else {
		i := 1
		for ; i < min(len(text)-1, 32) && !takesValue("-"+text[i:i+1]); i++ {
			found = append(found, option{name: "-" + text[i:i+1]})
		}
		last, attached = option{"-" + text[i:i+1], word{text: text[i+1:]}}, i+1 < len(text)
	}
	if takesValue(last.name) && !attached && len(rest) > 0 {
		last.value, rest = rest[0], rest[1:]
	}
	return append(found, last), rest
}

// split parts a wrapper's own arguments from the command.
func (w wrapper) split(arguments []word) (options []option, command []word) {
	for operands, ended := w.operands, false; len(arguments) > 0; {
		text := arguments[0].text
		name, _, assigns := strings.Cut(text, "=")
		switch {
		case !ended && isFlag(text) && text != "--":
			var found []option
			found, arguments = w.options(arguments)
			options = append(options, found...)
			continue
		case !ended && text == "--":
			ended = true
		case text == "-", assigns && !w.joins && !strings.ContainsAny(name, hole+"/ "):
		case operands > 0:
			operands--
		default:
			return options, arguments
		}
		arguments = arguments[1:]
	}
	return options, nil
}

func (s *Script) readWrapped(program string, w wrapper, arguments []word, in scope) {
	options, command := w.split(arguments)
	if program == "runuser" && !slices.ContainsFunc(options, func(o option) bool { return listed("-u --user", o.name) }) {
		s.readWrapped("su", wrappers["su"], arguments, in)
		return
	}
	if program != "eval" && program != "builtin" && program != "command" {
		in = in.apart()
	}
	startsShell, placeholder := program == "su", ""
	for _, o := range options {
		switch {
		case listed(w.inert, o.name):
			return
		case listed(w.code, o.name):
			s.readText(joined(append([]word{o.value}, command...)), in)
			return
		case listed(w.shell, o.name):
			startsShell = true
		case o.name == "-I", o.name == "--replace" && o.value.text != "":
			placeholder = o.value.text
		case o.name == "--replace", o.name == "-i":
			placeholder = "{}"
		}
	}
	switch {
	case len(command) == 0 && startsShell:
		s.readFile(nil, in)
	case len(command) == 0:
	case w.joins:
		s.readText(joined(command), in)
	case w.appends && placeholder != "":
		s.readCall(withHoles(command, placeholder), in)
	case w.appends:
		s.readCall(append(slices.Clone(command), anyWords), in)
	default:
		s.readCall(command, in)
	}
}

func joined(words []word) word {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return word{text: strings.Join(texts, " ")}
}

func withHoles(words []word, placeholder string) []word {
	words = slices.Clone(words)
	for i := range words {
		words[i].text = strings.ReplaceAll(words[i].text, placeholder, hole)
	}
	return words
}

func (s *Script) readShell(arguments []word, in scope) {
	var hasCode, readsInput bool
	for len(arguments) > 0 && arguments[0].known() && strings.IndexAny(arguments[0].text, "-+") == 0 {
		flag := arguments[0].text
		arguments = arguments[1:]
		if flag == "--" || flag == "-" {
			break
		}
		short := !strings.HasPrefix(flag, "--")
		hasCode = hasCode || short && strings.Contains(flag, "c")
		readsInput = readsInput || short && strings.Contains(flag, "s")
		if len(arguments) > 0 && (short && strings.ContainsAny(flag, "oO") || flag == "--rcfile" || flag == "--init-file") {
			arguments = arguments[1:]
		}
	}
	switch {
	case len(arguments) > 0 && (hasCode || arguments[0].splits || isFlag(arguments[0].text)):
		s.readText(arguments[0], in)
	case readsInput:
		s.readFile(nil, in)
	default:
		s.readFile(arguments, in)
	}
}

// readFile reads a script that a shell takes from its input. One in a file is out of sight.
func (s *Script) readFile(arguments []word, in scope) {
	switch input := in.input; {
	case len(arguments) > 0 && strings.HasPrefix(arguments[0].text, "/dev/fd/"):
		s.readText(anyWords, in)
	case input != nil && (len(arguments) == 0 || arguments[0].text == "/dev/stdin"):
		in.input = nil
		s.readText(*input, in)
	}
}

func (s *Script) readFind(arguments []word, in scope) {
	for {
		start := slices.IndexFunc(arguments, func(w word) bool {
			return w.text == "-exec" || w.text == "-execdir" || w.text == "-ok" || w.text == "-okdir"
		})
		if start < 0 {
			return
		}
		arguments = arguments[start+1:]
		end := slices.IndexFunc(arguments, func(w word) bool { return w.text == ";" || w.text == "+" })
		if end < 0 {
			end = len(arguments)
		}
		s.readCall(withHoles(arguments[:end], "{}"), in)
		arguments = arguments[end:]
	}
}
