package cli

import (
	"errors"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

var (
	tokens = table[glovebox.Token]{"ID EXPIRES SANDBOXES VOLUMES SCOPES ACTOR", func(t glovebox.Token) []any {
		return []any{t.ID, t.ExpiresAt, t.Sandboxes, t.Volumes, t.Scopes, t.Actor}
	}}
	keys = table[glovebox.Key]{"ID CREATED USED EXPIRES REVOKED SCOPES NAME", func(k glovebox.Key) []any {
		return []any{k.ID, k.CreatedAt, k.LastUsedAt, k.ExpiresAt, k.RevokedAt, k.Scopes, k.Name}
	}}
)

func tokensCommand() *cobra.Command {
	var request glovebox.CreateTokenRequest
	create := command("create", "Make a token that is no wider than your own credential, and print it", func(s *session, _ []string) error {
		for i, name := range request.Volumes {
			volume, err := s.client.GetVolume(s.ctx, name)
			if err != nil {
				return err
			}
			request.Volumes[i] = volume.ID
		}
		token, err := s.api.CreateToken(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(token, token.Token)
	})
	create.Flags().Var(words(&request.Scopes), "scope", "its scopes, such as commands:write")
	create.Flags().Var(words(&request.Sandboxes), "sandbox", "the only sandboxes that it reaches")
	create.Flags().Var(words(&request.Volumes), "volume", "the volumes whose contents are all that it reaches")
	create.Flags().Var(seconds(&request.TTLSeconds), "lifetime", "how long it works (15m)")
	create.Flags().Var(word(&request.Actor), "actor", "a name for its holder, which the audit log shows")
	completeFlags(create, "sandbox", "volume")
	return group("tokens", "Delegate with short-lived tokens", create,
		command("ls", "List tokens", func(s *session, _ []string) error {
			return tokens.list(s, s.api.ListTokens(s.ctx, glovebox.ListTokensParams{}))
		}),
		forEach("revoke TOKEN...", "Revoke tokens by their ids, and all below them", func(s *session, id string) error { return s.api.RevokeToken(s.ctx, id) }))
}

// keyOwner is a tenant, or else the platform. One must be named, so that an admin's key is never made by omission.
type keyOwner struct {
	tenant   string
	platform bool
}

func keysCommand() *cobra.Command {
	var owner keyOwner
	var request glovebox.CreateKeyRequest
	create := command("create", "Make a key, and print it this once", func(s *session, _ []string) error {
		switch {
		case !owner.platform:
			return s.printKey(s.api.CreateTenantKey(s.ctx, owner.tenant, request))
		case request.Scopes != nil:
			return errors.New("a platform admin's key has no scopes")
		default:
			return s.printKey(s.api.CreateAdminKey(s.ctx, glovebox.CreateAdminKeyRequest{Name: request.Name, ExpiresAt: request.ExpiresAt}))
		}
	})
	create.Flags().Var(word(&request.Name), "name", "what it is for")
	create.Flags().Var(words(&request.Scopes), "scope", "its scopes (all)")
	create.Flags().Var(moment(&request.ExpiresAt, 1), "expires", "when it ends, or in how long")

	var rotation glovebox.RotateKeyRequest
	rotate := command("rotate KEY", "Replace a key, and print the new one", func(s *session, args []string) error {
		if owner.platform {
			return s.printKey(s.api.RotateAdminKey(s.ctx, args[0], rotation))
		}
		return s.printKey(s.api.RotateTenantKey(s.ctx, owner.tenant, args[0], rotation))
	})
	rotate.Flags().Var(parsed{"duration", func(text string) error {
		if rotation.OverlapSeconds = new(0); text == "0" {
			return nil
		}
		return seconds(rotation.OverlapSeconds).Set(text)
	}}, "overlap", "how long the old key goes on working (1h)")

	parent := group("keys", "Manage the API keys of a --tenant, or of the --platform's admins", create, rotate,
		command("ls", "List keys", func(s *session, _ []string) error {
			if owner.platform {
				return keys.list(s, s.api.ListAdminKeys(s.ctx, glovebox.ListAdminKeysParams{}))
			}
			return keys.list(s, s.api.ListTenantKeys(s.ctx, owner.tenant, glovebox.ListTenantKeysParams{}))
		}),
		forEach("revoke KEY...", "Revoke keys by their ids", func(s *session, id string) error {
			if owner.platform {
				return s.api.RevokeAdminKey(s.ctx, id)
			}
			return s.api.RevokeTenantKey(s.ctx, owner.tenant, id)
		}))
	for _, command := range parent.Commands() {
		command.Flags().Var(word(&owner.tenant), "tenant", "the tenant's id")
		command.Flags().BoolVar(&owner.platform, "platform", false, "the keys of platform admins")
		command.MarkFlagsOneRequired("tenant", "platform")
		command.MarkFlagsMutuallyExclusive("tenant", "platform")
		completeFlags(command, "tenant")
	}
	return parent
}

func (s *session) printKey(key *glovebox.Key, err error) error {
	if err != nil {
		return err
	}
	return s.print(key, key.Key)
}
