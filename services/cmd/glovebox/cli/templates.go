package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

var (
	templates = table[glovebox.Template]{"NAME SHARED OWNED CREATED TAGS", func(t glovebox.Template) []any {
		return []any{t.Name, t.Shared, t.Owned, t.CreatedAt, t.Tags}
	}}
	versions = table[glovebox.TemplateVersion]{"VERSION SIZE CREATED BUILD TAGS", func(v glovebox.TemplateVersion) []any {
		return []any{v.Version, display.Bytes(v.SizeBytes), v.CreatedAt, v.Build, v.Tags}
	}}
	builds = table[glovebox.Build]{"ID TEMPLATE VERSION STATE CREATED ERROR", func(b glovebox.Build) []any {
		return []any{b.ID, b.Template, b.Version, b.State, b.CreatedAt, b.Error.Detail}
	}}
)

func templatesCommand() *cobra.Command {
	return group("templates", "Build and manage templates", buildCommand(),
		command("ls", "List templates", func(s *session, _ []string) error {
			return templates.list(s, s.api.ListTemplates(s.ctx, glovebox.ListTemplatesParams{}))
		}),
		command("versions TEMPLATE", "List a template's versions", func(s *session, args []string) error {
			return versions.list(s, s.api.ListTemplateVersions(s.ctx, args[0], glovebox.ListTemplateVersionsParams{}))
		}),
		command("tag TEMPLATE VERSION TAG", "Make or move a tag", func(s *session, args []string) error {
			version, err := parseVersion(args[1])
			if err != nil {
				return err
			}
			template, err := s.api.TagTemplate(s.ctx, args[0], args[2], glovebox.TagTemplateRequest{Version: version})
			return templates.show(s, template, err)
		}),
		forEach("rm TEMPLATE...", "Delete templates, a NAME@VERSION, or only the tag of a NAME:TAG", removeTemplate),
		command("builds [TEMPLATE]", "List builds", func(s *session, args []string) error {
			return builds.list(s, s.api.ListBuilds(s.ctx, glovebox.ListBuildsParams{Template: optional(args, 0)}))
		}),
		command("logs BUILD", "Follow a build's log to its end", func(s *session, args []string) error {
			if s.json {
				return followBuild(s, args[0], os.Stderr) // Standard output is for the build's object.
			}
			return followBuild(s, args[0], os.Stdout)
		}),
		forEach("cancel BUILD...", "Cancel builds", func(s *session, id string) error {
			_, err := s.api.CancelBuild(s.ctx, id)
			return err
		}))
}

func removeTemplate(s *session, reference string) error {
	if name, tag, found := strings.Cut(reference, ":"); found {
		return s.api.UntagTemplate(s.ctx, name, tag)
	}
	name, number, found := strings.Cut(reference, "@")
	if !found {
		return s.api.DeleteTemplate(s.ctx, name)
	}
	version, err := parseVersion(number)
	if err != nil {
		return err
	}
	return s.api.DeleteTemplateVersion(s.ctx, name, version)
}

func parseVersion(text string) (int, error) {
	version, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is no version; give its number", text)
	}
	return version, nil
}
