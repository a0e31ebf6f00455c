package rest

import (
	"context"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// noted puts a name from the path into the audit log, which by itself takes only ids.
func noted(ctx context.Context, kind, name string) string {
	exchangeOf(ctx).recording.concern(kind, name)
	return name
}

func (s *server) ListTemplates(ctx context.Context, request api.ListTemplatesRequestObject) (api.ListTemplatesResponseObject, error) {
	page, err := s.ops.ListTemplates(ctx, who(ctx), ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListTemplates200JSONResponse{Items: each(page.Items, templateOf), NextCursor: nextCursor(page)}, err
}

func (s *server) ListTenantTemplates(ctx context.Context, request api.ListTenantTemplatesRequestObject) (api.ListTenantTemplatesResponseObject, error) {
	page, err := s.ops.ListTenantTemplates(ctx, who(ctx), request.Tenant, ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListTenantTemplates200JSONResponse{Items: each(page.Items, templateOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetTemplate(ctx context.Context, request api.GetTemplateRequestObject) (api.GetTemplateResponseObject, error) {
	template, err := s.ops.GetTemplate(ctx, who(ctx), noted(ctx, "template", request.Template))
	return api.GetTemplate200JSONResponse(templateOf(template)), err
}

func (s *server) DeleteTemplate(ctx context.Context, request api.DeleteTemplateRequestObject) (api.DeleteTemplateResponseObject, error) {
	return api.DeleteTemplate204Response{}, s.ops.DeleteTemplate(ctx, who(ctx), noted(ctx, "template", request.Template))
}

func (s *server) ListTemplateVersions(ctx context.Context, request api.ListTemplateVersionsRequestObject) (api.ListTemplateVersionsResponseObject, error) {
	page, err := s.ops.ListTemplateVersions(ctx, who(ctx), noted(ctx, "template", request.Template),
		ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListTemplateVersions200JSONResponse{Items: each(page.Items, versionOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetTemplateVersion(ctx context.Context, request api.GetTemplateVersionRequestObject) (api.GetTemplateVersionResponseObject, error) {
	version, image, err := s.ops.GetTemplateVersion(ctx, who(ctx), noted(ctx, "template", request.Template), request.Version)
	shown, labels := versionOf(version), image.Config.Labels
	shown.Defaults = api.TemplateDefaults{
		Env: map[string]string{}, User: image.Config.User, Workdir: image.Config.WorkingDir,
		StartCommand: labels[imagestore.StartLabel], ReadyCommand: labels[imagestore.ReadyLabel],
	}
	shown.Defaults.ReadyTimeoutSeconds, _ = strconv.Atoi(labels[imagestore.ReadyTimeoutLabel])
	for _, variable := range image.Config.Env {
		name, value, _ := strings.Cut(variable, "=")
		shown.Defaults.Env[name] = value
	}
	return api.GetTemplateVersion200JSONResponse(shown), err
}

func (s *server) DeleteTemplateVersion(ctx context.Context, request api.DeleteTemplateVersionRequestObject) (api.DeleteTemplateVersionResponseObject, error) {
	return api.DeleteTemplateVersion204Response{}, s.ops.DeleteTemplateVersion(ctx, who(ctx), noted(ctx, "template", request.Template), request.Version)
}

func (s *server) TagTemplate(ctx context.Context, request api.TagTemplateRequestObject) (api.TagTemplateResponseObject, error) {
	template, err := s.ops.TagTemplate(ctx, who(ctx), noted(ctx, "template", request.Template), noted(ctx, "tag", request.Tag), request.Body.Version)
	return api.TagTemplate200JSONResponse(templateOf(template)), err
}

func (s *server) UntagTemplate(ctx context.Context, request api.UntagTemplateRequestObject) (api.UntagTemplateResponseObject, error) {
	return api.UntagTemplate204Response{}, s.ops.UntagTemplate(ctx, who(ctx), noted(ctx, "template", request.Template), noted(ctx, "tag", request.Tag))
}

func (s *server) ShareTemplate(ctx context.Context, request api.ShareTemplateRequestObject) (api.ShareTemplateResponseObject, error) {
	template, err := s.ops.ShareTemplate(ctx, who(ctx), request.Tenant, noted(ctx, "template", request.Template), request.Body.Shared)
	return api.ShareTemplate200JSONResponse(templateOf(template)), err
}

func templateOf(row templates.Template) api.Template {
	return api.Template{Name: row.Name, Shared: row.Shared, Owned: row.Owned, Tags: row.Tags, CreatedAt: row.CreatedAt.UTC()}
}

func versionOf(row templates.Version) api.TemplateVersion {
	return api.TemplateVersion{
		Version: row.Number, Digest: row.Digest, SizeBytes: row.SizeBytes, Tags: row.Tags,
		Requires: retyped[api.Capability](row.Requires), Build: row.BuildID, CreatedAt: row.CreatedAt.UTC(),
	}
}
