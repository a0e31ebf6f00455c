package dockerfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/buildkit/frontend/dockerfile/instructions"
)

// configure applies an instruction that changes only the image's configuration.
func (p *plan) configure(command instructions.Command, expand instructions.SingleWordExpander) error {
	config := &p.config
	switch command := command.(type) {
	case *instructions.EnvCommand:
		for _, pair := range command.Env {
			delete(p.vars.args, pair.Key)
			if err := p.vars.set(p.vars.env, pair.Key, pair.Value); err != nil {
				return err
			}
		}
	case *instructions.UserCommand:
		config.User = command.User
	case *instructions.ShellCommand:
		config.Shell = command.Shell
	case *instructions.CmdCommand:
		config.Cmd, p.hasCommand = p.argv(command.ShellDependantCmdLine), true
	case *instructions.EntrypointCommand:
		if config.Entrypoint = p.argv(command.ShellDependantCmdLine); !p.hasCommand {
			config.Cmd = nil
		}
	case *instructions.LabelCommand:
		for _, pair := range command.Labels {
			put(&config.Labels, pair.Key, pair.Value)
		}
	case *instructions.MaintainerCommand:
		put(&config.Labels, "maintainer", command.Maintainer)
	case *instructions.VolumeCommand:
		for _, volume := range command.Volumes {
			put(&config.Volumes, volume, struct{}{})
		}
	case *instructions.StopSignalCommand:
		config.StopSignal = command.Signal
	case *instructions.HealthCheckCommand:
		check := command.Health
		config.Healthcheck = &v1.HealthConfig{
			Test: check.Test, Interval: check.Interval, Timeout: check.Timeout, StartPeriod: check.StartPeriod, Retries: check.Retries,
		}
	case *instructions.ExposeCommand:
		ports, err := expand(strings.Join(command.Ports, " "))
		for port := range strings.FieldsSeq(ports) {
			if err == nil {
				err = p.expose(port)
			}
		}
		return err
	default:
		return invalid("%s is not supported", strings.ToUpper(command.Name()))
	}
	return nil
}

func put[Key comparable, Value any](into *map[Key]Value, key Key, value Value) {
	if *into == nil {
		*into = map[Key]Value{}
	}
	(*into)[key] = value
}

func (p *plan) argv(line instructions.ShellDependantCmdLine) []string {
	if !line.PrependShell {
		return line.CmdLine
	}
	shell := p.config.Shell
	if len(shell) == 0 {
		shell = []string{"/bin/sh", "-c"}
	}
	return append(slices.Clone(shell), strings.Join(line.CmdLine, " "))
}

const maxExposedPorts = 1 << 16

// expose reads a port or a range, such as 80 or 8000-8010/udp. A host's port before a colon means nothing in an image.
func (p *plan) expose(text string) error {
	ports, protocol, _ := strings.Cut(strings.ToLower(text[strings.LastIndexByte(text, ':')+1:]), "/")
	from, to, _ := strings.Cut(ports, "-")
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
	if protocol = cmp.Or(protocol, "tcp"); firstErr != nil || lastErr != nil || last < first || !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
		return invalid("%.100q is not a port; write one as 80, 53/udp or 8000-8010", text)
	}
	if p.exposed += int(last-first) + 1; p.exposed > maxExposedPorts {
		return invalid("the stage exposes more than %d ports", maxExposedPorts)
	}
	for port := first; port <= last; port++ {
		put(&p.config.ExposedPorts, strconv.FormatUint(port, 10)+"/"+protocol, struct{}{})
	}
	return nil
}
