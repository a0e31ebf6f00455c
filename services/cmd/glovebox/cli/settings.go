package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/userfile"
)

// envFlags are variables from files and from the command line, which wins.
type envFlags struct {
	files, given []string
	sources      []*userfile.Source
}

func (e *envFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVarP(&e.given, "env", "e", nil, "a variable as `NAME=value`, or NAME to pass yours on")
	command.Flags().StringArrayVar(&e.files, "env-file", nil, "a `file` with lines of NAME=value")
}

func (e *envFlags) read() (glovebox.Env, error) {
	env := glovebox.Env{}
	for _, path := range e.files {
		variables, source, err := userfile.ReadEnv(path)
		if err != nil {
			return nil, err
		}
		maps.Copy(env, variables)
		e.sources = append(e.sources, source)
	}
	for _, given := range e.given {
		name, value, found := strings.Cut(given, "=")
		if !found {
			if value, found = os.LookupEnv(name); !found {
				return nil, fmt.Errorf("--env %s names a variable that is not set; write %[1]s=value", name)
			}
		}
		env[name] = value
	}
	if len(env) == 0 {
		return nil, nil
	}
	return env, nil
}

func (e *envFlags) blame(err error) error {
	for _, source := range e.sources {
		err = source.Blame(err)
	}
	return err
}

// policyFlags are a policy file, and rules that go after its own.
type policyFlags struct {
	file                                string
	allow, deny, ask, profiles, secrets []string
	source                              *userfile.Source
}

func (p *policyFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(word(&p.file), "policy", "a policy `file`, in YAML or JSON")
	flags.Var(words(&p.allow), "allow", "`hosts` that may be reached, such as api.example.com:443")
	flags.Var(words(&p.deny), "deny", "`hosts` that may never be reached")
	flags.Var(words(&p.ask), "ask", "`hosts` that need an approval")
	flags.Var(words(&p.profiles), "profile", "named policies to add")
	flags.Var(words(&p.secrets), "secret", "secrets that requests may carry")
	completeFlags(command, "profile", "secret")
}

func (p *policyFlags) read() (policy glovebox.Policy, err error) {
	if p.file != "" {
		if policy, p.source, err = userfile.ReadPolicy[glovebox.Policy](p.file); err != nil {
			return policy, err
		}
	}
	if policy.Network == nil && len(p.allow)+len(p.deny)+len(p.ask) > 0 {
		policy.Network = &glovebox.Network{}
	}
	if network := policy.Network; network != nil {
		network.Allow = append(network.Allow, glovebox.Hosts(p.allow...)...)
		network.Deny = append(network.Deny, glovebox.Hosts(p.deny...)...)
		network.Ask = append(network.Ask, glovebox.Hosts(p.ask...)...)
	}
	policy.Profiles = append(policy.Profiles, p.profiles...)
	for _, name := range p.secrets {
		policy.Secrets = append(policy.Secrets, glovebox.SecretUse{Name: name})
	}
	return policy, nil
}

// applyTo sets the policy's fields in a request.
func (p *policyFlags) applyTo(request any) error {
	policy, err := p.read()
	if err != nil {
		return err
	}
	return overlay(request, policy)
}

// sandboxFlags describe a new sandbox.
type sandboxFlags struct {
	request glovebox.CreateSandboxRequest
	env     envFlags
	policy  policyFlags
}

func (f *sandboxFlags) register(command *cobra.Command, lifetimeUsage string) {
	flags, request := command.Flags(), &f.request
	flags.VarP(word(&request.Template), "template", "t", "the template, as name, name:tag or name@version")
	flags.Var(word(&request.Snapshot), "snapshot", "the snapshot to start from")
	flags.Var(word(&request.Runtime), "runtime", "gvisor, qemu or kata")
	flags.Var(words(&request.Requires), "requires", "capabilities that the runtime must have, such as memory_snapshot")
	flags.Var(count(&request.VCPUs), "vcpus", "virtual CPUs")
	flags.Var(mebibytes(&request.MemoryMiB), "memory", "memory, like 512 (MiB) or 2G")
	flags.Var(mebibytes(&request.DiskMiB), "disk", "disk, like 4096 (MiB) or 8G")
	flags.Var(seconds(&request.TimeoutSeconds), "lifetime", lifetimeUsage)
	flags.VarP(pairs(&request.Labels), "label", "l", "a label")
	flags.Var(pairs(&request.HostLabels), "host-label", "a label that the host must have")
	flags.Var(mounts(&request.Volumes), "volume", "a volume to mount, as `VOLUME:/PATH`, with :ro for read-only")
	completeFlags(command, "template", "snapshot", "volume")
	f.env.register(command)
	f.policy.register(command)
}

func (f *sandboxFlags) create(ctx context.Context, client *glovebox.Client) (*glovebox.Sandbox, error) {
	request := f.request
	err := f.policy.applyTo(&request)
	if err != nil {
		return nil, err
	}
	if request.Env, err = f.env.read(); err != nil {
		return nil, err
	}
	sandbox, err := client.Create(ctx, request)
	return sandbox, f.env.blame(f.policy.source.Blame(err))
}

// overlay sets the fields of request that part has, where the API gives two types the same fields.
func overlay(request, part any) error {
	encoded, err := json.Marshal(part)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, request)
}
