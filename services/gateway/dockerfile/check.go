package dockerfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
)

var remoteSource = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://|git@)`)

// check refuses what is not supported in a stage and in those that it needs.
func (f *file) check(s *stage) error {
	if s.checked {
		return nil
	}
	s.checked = true
	if err := f.checkFrom(s); err != nil {
		return atLine(lineOf(s.Location), err)
	}
	for _, command := range s.Commands {
		if err := f.checkCommand(s, command); err != nil {
			return atLine(lineOf(command.Location()), err)
		}
	}
	return nil
}

func (f *file) checkFrom(s *stage) error {
	globals := &variables{escape: f.escape, args: f.globals}
	wanted, err := globals.expand(s.Platform)
	if err != nil {
		return err
	}
	if wanted = strings.ToLower(wanted); wanted != "" && wanted != "linux" && !strings.HasPrefix(wanted+"/", platform+"/") {
		return invalid("the platform %.100q is not supported; sandboxes are %s", wanted, platform)
	}
	name, err := globals.expand(s.BaseName)
	switch named := f.stageNamed(name); {
	case err != nil:
		return err
	case name == "":
		return invalid("%.200s is empty; declare its ARG before the first FROM, and give it a value", s.BaseName)
	case named != nil && named.index < s.index:
		s.base.stage = named
		return f.check(named)
	default:
		s.base.image = name
		return nil
	}
}

func (f *file) checkCommand(s *stage, command instructions.Command) error {
	switch command := command.(type) {
	case *instructions.OnbuildCommand:
		return invalid("ONBUILD is not supported; put its instruction in the Dockerfile that needs it")
	case *instructions.RunCommand:
		return f.checkRun(s, command)
	case *instructions.AddCommand:
		if command.Checksum != "" || command.KeepGitDir != nil || slices.ContainsFunc(command.SourcePaths, remoteSource.MatchString) {
			return errRemote
		}
		return checkMode(command.Chmod)
	case *instructions.CopyCommand:
		if command.Parents {
			return invalid("COPY --parents is not supported; copy each folder to its own destination")
		}
		if err := checkMode(command.Chmod); err != nil {
			return err
		}
		return f.checkOrigin(s, command.From)
	default:
		return nil
	}
}

var errRemote = invalid("ADD from a URL or a repository is not supported; fetch it with RUN, under the build's network policy")

func (f *file) checkOrigin(s *stage, from string) error {
	source, err := f.originOf(s, from)
	if source.stage == nil {
		return err
	}
	return f.check(source.stage)
}

func (f *file) checkRun(s *stage, command *instructions.RunCommand) error {
	for _, flag := range command.FlagsUsed {
		if flag != "mount" && (flag != "network" || instructions.GetNetwork(command) != instructions.NetworkDefault) {
			return invalid("RUN --%s is not supported; every step has the build's sandbox and network policy", flag)
		}
	}
	if len(command.CmdLine) == 0 || command.CmdLine[0] == "" {
		return invalid("RUN has no command")
	}
	// A mount's options are read only as they are expanded. Those with variables must wait for the plan.
	var hasVariable bool
	err := command.Expand(func(word string) (string, error) {
		hasVariable = hasVariable || strings.Contains(word, "$")
		return strings.Trim(word, `"'`), nil
	})
	if err != nil && !hasVariable {
		return invalid("%.500s", err.Error())
	}
	for _, mount := range instructions.GetMounts(command) {
		if err := f.checkOrigin(s, mount.From); err != nil {
			return err
		}
		if !hasVariable {
			if err := checkMount(mount); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkMount(mount *instructions.Mount) error {
	switch {
	case mount.Type == instructions.MountTypeSecret || mount.Type == instructions.MountTypeSSH:
		return invalid("RUN --mount=type=%s is not supported, since a build's sandbox holds no credential", mount.Type)
	case mount.Target == "":
		return invalid("a mount needs a target")
	case mount.Type != instructions.MountTypeBind && (mount.From != "" || mount.Source != ""):
		return invalid("from and source are supported only for a mount of the type bind")
	case mount.SizeLimit != 0:
		return invalid("a mount's size is not supported; leave it out, and the sandbox's disk is the limit")
	default:
		return nil
	}
}

func checkMode(text string) error {
	if strings.Contains(text, "$") {
		return nil
	}
	_, err := parseMode(text)
	return err
}

func parseMode(text string) (*uint64, error) {
	if text == "" {
		return nil, nil
	}
	mode, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return nil, invalid("--chmod=%.50s is not supported; give an octal mode, such as 755", text)
	}
	return &mode, nil
}
