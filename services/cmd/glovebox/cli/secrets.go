package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/userfile"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const (
	maxSecretBytes = 64 << 10
	// promptCharacters is where x/term's line is full, and drops the rest without a word.
	promptCharacters = 4096
)

var secrets = table[glovebox.Secret]{"NAME VERSION UPDATED HOSTS DESCRIPTION", func(s glovebox.Secret) []any {
	return []any{s.Name, s.Version, s.UpdatedAt, s.Hosts, s.Description}
}}

func secretsCommand() *cobra.Command {
	var request glovebox.UpdateSecretRequest
	set := command("set SECRET", "Make a secret or replace its value, which is read from standard input", func(s *session, args []string) (err error) {
		if request.Value, err = readSecret(s, "Value: ", maxSecretBytes); err != nil {
			return err
		}
		secret, err := setSecret(s, args[0], request)
		return secrets.show(s, secret, err)
	})
	load := command("import FILE", "Set a secret for each variable of an env file", func(s *session, args []string) error {
		return importSecrets(s, args[0], request)
	})
	for _, command := range []*cobra.Command{set, load} {
		command.Flags().Var(words(&request.Hosts), "host", "the `hosts` that the value may be sent to; a new secret needs them")
		command.Flags().Var(description(&request.Description), "description", "what it is for")
	}
	return group("secrets", "Manage secrets, which sandboxes use but never hold", set, load,
		command("ls", "List secrets", func(s *session, _ []string) error {
			return secrets.list(s, s.api.ListSecrets(s.ctx, glovebox.ListSecretsParams{}))
		}),
		forEach("rm SECRET...", "Delete secrets", func(s *session, name string) error {
			found, err := glovebox.Collect(s.api.ListSecrets(s.ctx, glovebox.ListSecretsParams{Name: name}))
			if err != nil {
				return err
			}
			if name == "" || len(found) == 0 {
				return fmt.Errorf("there is no secret %q", name)
			}
			return s.api.DeleteSecret(s.ctx, found[0].ID)
		}))
}

func setSecret(s *session, name string, request glovebox.UpdateSecretRequest) (*glovebox.Secret, error) {
	if request.Value == "" {
		return nil, fmt.Errorf("the value of %s is empty", name)
	}
	found, err := glovebox.Collect(s.api.ListSecrets(s.ctx, glovebox.ListSecretsParams{Name: name}))
	switch {
	case err != nil:
		return nil, err
	case len(found) > 0:
		return s.api.UpdateSecret(s.ctx, found[0].ID, request)
	case request.Hosts == nil:
		return nil, fmt.Errorf("%s is a new secret; say with --host where it may be sent", name)
	}
	return s.api.CreateSecret(s.ctx, glovebox.CreateSecretRequest{Name: name, Value: request.Value, Hosts: request.Hosts, Description: request.Description})
}

// importSecrets goes on after a refusal, so that one run names every line at fault.
func importSecrets(s *session, path string, request glovebox.UpdateSecretRequest) (outcome error) {
	values, source, err := userfile.ReadEnv(path)
	if err != nil {
		return err
	}
	err = secrets.list(s, func(yield func(glovebox.Secret, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			request.Value = values[name]
			if secret, err := setSecret(s, name, request); err != nil {
				warn("%v", source.At(name, err))
				outcome = exitCode(exitFailure)
			} else if !yield(*secret, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return outcome
}

// readSecret takes a value from a pipe or a hidden prompt, since an argument would show in the list of processes.
func readSecret(s *session, prompt string, limit int64) (string, error) {
	if !isTerminal(os.Stdin) {
		saved, err := readAll(s, os.Stdin, limit)
		return strings.TrimRight(textfile.Decode(saved), "\n"), err
	}
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
	return askHidden(os.Stdin, os.Stderr, prompt)
}

func askHidden(keys io.Reader, screen io.Writer, prompt string) (string, error) {
	value, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, screen}, "").ReadPassword(prompt)
	if errors.Is(err, io.EOF) {
		return "", context.Canceled // Ctrl-C or Ctrl-D.
	}
	if utf8.RuneCountInString(value) >= promptCharacters {
		return "", fmt.Errorf("the prompt takes at most %d characters; pipe a longer value in", promptCharacters-1)
	}
	return value, err
}
