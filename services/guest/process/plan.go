package process

import (
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/guest/confine"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// maxArgumentBytes is the kernel's bound on one argument or variable.
	maxArgumentBytes = 128<<10 - 1
)

// shells are in order of preference. They are not looked up in PATH, which a command may set to anything.
var shells = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh"}

// plan is a command that has been checked, with every default applied.
type plan struct {
	who     account.Account
	program string
	argv    []string
	env     []string
	cwd     string
	timeout time.Duration
	vcpus   int
	policy  confine.Policy
}

func newPlan(current *settings.Settings, command *guestv1.Command, terminal bool) (*plan, error) {
	who, err := current.Account(command.GetUser())
	if err != nil {
		return nil, err
	}
	p := &plan{who: who, timeout: milliseconds(command.GetTimeoutMs()), vcpus: current.Size.VCPUs, policy: current.Filesystem}
	if p.cwd, err = current.Resolve(who, command.GetCwd()); err != nil {
		return nil, err
	}
	if info, err := os.Stat(p.cwd); err != nil || !info.IsDir() {
		return nil, problem.New(problem.InvalidRequest, "there is no directory %q to work in; make it, or give another cwd", p.cwd)
	}

	env := environment(current, who, command, terminal)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, problem.New(problem.InvalidRequest, "%.100q cannot name a variable: a name is not empty and has no \"=\"", name)
		}
		p.env = append(p.env, name+"="+env[name])
	}
	if err := checkStrings("an environment variable", p.env...); err != nil {
		return nil, err
	}
	if err := checkStrings("the command", command.GetShell()); err != nil {
		return nil, err
	}
	if err := checkStrings("an argument", command.GetArgv()...); err != nil {
		return nil, err
	}
	return p, p.chooseProgram(command, env["PATH"], terminal)
}

func environment(current *settings.Settings, who account.Account, command *guestv1.Command, terminal bool) map[string]string {
	env := map[string]string{"PATH": defaultPath, "HOME": who.Home, "USER": who.Name, "LOGNAME": who.Name}
	if who.Shell != "" {
		env["SHELL"] = who.Shell
	}
	if terminal {
		env["TERM"] = "xterm-256color"
	}
	maps.Copy(env, current.TrustEnv)
	maps.Copy(env, current.Env)
	if current.SandboxID != "" {
		env["GLOVEBOX_SANDBOX_ID"] = current.SandboxID
	}
	maps.Copy(env, command.GetEnv())
	return env
}

func checkStrings(what string, values ...string) error {
	for _, value := range values {
		if strings.ContainsRune(value, 0) {
			return problem.New(problem.InvalidRequest, "%s holds a NUL byte; pass binary data in a file or on standard input", what)
		}
		if len(value) > maxArgumentBytes {
			return problem.New(problem.InvalidRequest, "%s is too long: %d bytes, where the most is %d; pass it in a file or on standard input",
				what, len(value), maxArgumentBytes)
		}
	}
	return nil
}

func (p *plan) chooseProgram(command *guestv1.Command, searchPath string, terminal bool) error {
	script, argv := command.GetShell(), command.GetArgv()
	switch {
	case script != "" && len(argv) > 0:
		return problem.New(problem.InvalidRequest, "give a shell command or argv, not both")
	case len(argv) > 0:
		p.argv = argv
		return p.findProgram(argv[0], searchPath)
	case command.GetLogin() && (script != "" || terminal):
		err := p.findShell(shells)
		if p.argv = []string{p.program, "-i", "-l"}; script != "" {
			p.argv = []string{p.program, "-l", "-c", "--", script}
		}
		return err
	case script != "":
		err := p.findShell(shells)
		p.argv = []string{path.Base(p.program), "-c", "--", script}
		return err
	case terminal:
		candidates := shells
		if name := path.Base(p.who.Shell); path.IsAbs(p.who.Shell) && name != "nologin" && name != "false" {
			candidates = append([]string{p.who.Shell}, shells...)
		}
		err := p.findShell(candidates)
		p.argv = []string{"-" + path.Base(p.program)} // The dash asks for a login shell.
		return err
	default:
		return problem.New(problem.InvalidRequest, "give a shell command or argv")
	}
}

func (p *plan) findShell(candidates []string) error {
	found := slices.IndexFunc(candidates, p.canRun)
	if found < 0 {
		return problem.New(problem.InvalidRequest, "the sandbox has neither bash nor sh; run a program with argv instead")
	}
	p.program = candidates[found]
	return nil
}

func (p *plan) findProgram(name, searchPath string) error {
	if strings.Contains(name, "/") {
		p.program = name
		return nil
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		if !path.IsAbs(dir) {
			dir = path.Join(p.cwd, dir)
		}
		if candidate := path.Join(dir, name); p.canRun(candidate) {
			p.program = candidate
			return nil
		}
	}
	return problem.New(problem.InvalidRequest, "there is no program %.200q in PATH (%.500q); install it, or give its full path", name, searchPath)
}

// canRun only picks among candidates. The kernel has the last word.
func (p *plan) canRun(program string) bool {
	var stat syscall.Stat_t
	if syscall.Stat(program, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return false
	}
	switch {
	case p.who.UID == 0:
		return stat.Mode&0o111 != 0
	case p.who.UID == stat.Uid:
		return stat.Mode&0o100 != 0
	case slices.Contains(p.who.Groups, stat.Gid):
		return stat.Mode&0o010 != 0
	default:
		return stat.Mode&0o001 != 0
	}
}

// milliseconds converts without overflow, and leaves room to add the result to a clock.
func milliseconds(count uint64) time.Duration {
	return time.Duration(min(count, uint64(math.MaxInt64/2/time.Millisecond))) * time.Millisecond
}
