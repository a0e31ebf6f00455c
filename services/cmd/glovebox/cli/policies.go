package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/userfile"
)

var profiles = table[glovebox.Profile]{"NAME SHARED UPDATED DESCRIPTION", func(p glovebox.Profile) []any {
	return []any{p.Name, p.Shared, p.UpdatedAt, p.Description}
}}

// profileRoutes are those of a tenant's profiles, or of the operator's shared ones.
type profileRoutes struct {
	shared bool
	create func(*glovebox.API, context.Context, glovebox.CreateProfileRequest, ...glovebox.CallOption) (*glovebox.Profile, error)
	update func(*glovebox.API, context.Context, string, glovebox.UpdateProfileRequest, ...glovebox.CallOption) (*glovebox.Profile, error)
	remove func(*glovebox.API, context.Context, string, ...glovebox.CallOption) error
}

func policiesCommand() *cobra.Command {
	own := profileRoutes{create: (*glovebox.API).CreateProfile, update: (*glovebox.API).UpdateProfile, remove: (*glovebox.API).DeleteProfile}
	return group("policies", "Manage named policies, called profiles", append(own.commands(),
		command("effective SANDBOX", "Print all that holds for a sandbox", func(s *session, args []string) error {
			return printDocument(s.api.GetSandboxPolicy(s.ctx, args[0]))
		}),
		command("ceiling", "Print the most that the tenant's sandboxes may do", func(s *session, _ []string) error {
			return printDocument(s.api.GetCeiling(s.ctx))
		}))...)
}

func sharedPoliciesCommand() *cobra.Command {
	return group("policies", "Manage the profiles that all tenants can use", profileRoutes{
		shared: true, create: (*glovebox.API).CreateSharedProfile, update: (*glovebox.API).UpdateSharedProfile, remove: (*glovebox.API).DeleteSharedProfile,
	}.commands()...)
}

func (r profileRoutes) commands() []*cobra.Command {
	var about *string
	set := command("set PROFILE FILE", "Make or replace a profile from a policy file", func(s *session, args []string) error {
		policy, source, err := userfile.ReadPolicy[glovebox.Policy](args[1])
		if err != nil {
			return err
		}
		profile, err := r.find(s, args[0])
		switch {
		case err != nil:
			return err
		case profile != nil && profile.Shared == r.shared:
			profile, err = r.update(s.api, s.ctx, profile.ID, glovebox.UpdateProfileRequest{Policy: &policy, Description: about})
		default:
			profile, err = r.create(s.api, s.ctx, glovebox.CreateProfileRequest{Name: args[0], Policy: policy, Description: about})
		}
		return profiles.show(s, profile, source.Blame(err))
	})
	set.Flags().Var(description(&about), "description", "what it is for")
	return []*cobra.Command{
		set,
		command("ls", "List profiles", func(s *session, _ []string) error { return profiles.list(s, r.list(s, "")) }),
		command("show PROFILE", "Print a profile as a policy file", func(s *session, args []string) error {
			profile, err := r.need(s, args[0])
			if err != nil {
				return err
			}
			return printDocument(profile.Policy, nil)
		}),
		forEach("rm PROFILE...", "Delete profiles", func(s *session, name string) error {
			profile, err := r.need(s, name)
			if err != nil {
				return err
			}
			return r.remove(s.api, s.ctx, profile.ID)
		}),
	}
}

func (r profileRoutes) list(s *session, name string) iter.Seq2[glovebox.Profile, error] {
	if r.shared {
		return s.api.ListSharedProfiles(s.ctx, glovebox.ListSharedProfilesParams{Name: name})
	}
	return s.api.ListProfiles(s.ctx, glovebox.ListProfilesParams{Name: name})
}

// find returns the profile that a name stands for, or nil. A tenant's own hides a shared one.
func (r profileRoutes) find(s *session, name string) (found *glovebox.Profile, _ error) {
	for profile, err := range r.list(s, name) {
		if err != nil {
			return nil, err
		}
		if profile.Name == name && (found == nil || found.Shared) {
			found = &profile
		}
	}
	return found, nil
}

func (r profileRoutes) need(s *session, name string) (*glovebox.Profile, error) {
	profile, err := r.find(s, name)
	if err == nil && profile == nil {
		return nil, fmt.Errorf("there is no profile %q", name)
	}
	return profile, err
}
