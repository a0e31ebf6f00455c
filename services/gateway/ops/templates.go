package ops

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// inCatalog runs step on the caller's catalog, if they hold scope.
func inCatalog[T any](ctx context.Context, s *Service, who auth.Principal, scope auth.Scope, step func(templates.Catalog) (T, error)) (result T, err error) {
	if err := who.Require(scope); err != nil {
		return result, err
	}
	result, err = step(s.catalog(who.TenantID))
	return result, databaseError(ctx, err)
}

func (s *Service) changeCatalog(ctx context.Context, who auth.Principal, step func(templates.Catalog) error) error {
	if err := who.Require(auth.TemplatesWrite); err != nil {
		return err
	}
	return databaseError(ctx, step(s.catalog(who.TenantID)))
}

func (s *Service) catalog(tenantID string) templates.Catalog {
	return templates.Catalog{Pool: s.pool, TenantID: tenantID}
}

func (r PageRequest) before(last position) templates.Page {
	return templates.Page{Time: last.time, ID: last.id, Limit: int(r.rowLimit())}
}

// ListTemplates lists the caller's templates and the shared ones, newest first.
func (s *Service) ListTemplates(ctx context.Context, who auth.Principal, page PageRequest) (Page[templates.Template], error) {
	if err := who.Require(auth.TemplatesRead); err != nil {
		return Page[templates.Template]{}, err
	}
	return s.templatesOf(ctx, who.TenantID, page)
}

// ListTenantTemplates is ListTemplates for a platform admin.
func (s *Service) ListTenantTemplates(ctx context.Context, who auth.Principal, tenantID string, page PageRequest) (Page[templates.Template], error) {
	if _, err := s.GetTenant(ctx, who, tenantID); err != nil {
		return Page[templates.Template]{}, err
	}
	return s.templatesOf(ctx, tenantID, page)
}

func (s *Service) templatesOf(ctx context.Context, tenantID string, page PageRequest) (Page[templates.Template], error) {
	return newestFirst(ctx, page,
		func(last position) ([]templates.Template, error) {
			return s.catalog(tenantID).List(ctx, page.before(last))
		},
		func(row templates.Template) position { return position{row.CreatedAt, row.ID} })
}

// GetTemplate returns the template that a name means to the caller.
func (s *Service) GetTemplate(ctx context.Context, who auth.Principal, name string) (templates.Template, error) {
	return inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (templates.Template, error) { return c.Get(ctx, name) })
}

// DeleteTemplate deletes a template, and leaves its sandboxes and snapshots.
func (s *Service) DeleteTemplate(ctx context.Context, who auth.Principal, name string) error {
	return s.changeCatalog(ctx, who, func(c templates.Catalog) error { return c.Delete(ctx, name) })
}

// ListTemplateVersions lists a template's versions, highest first.
func (s *Service) ListTemplateVersions(ctx context.Context, who auth.Principal, name string, page PageRequest) (Page[templates.Version], error) {
	return inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (Page[templates.Version], error) {
		return newestFirst(ctx, page, func(last position) ([]templates.Version, error) {
			below, err := strconv.ParseInt(last.id, 10, 32)
			if last.id == "" {
				below = math.MaxInt32
			} else if err != nil {
				return nil, errBadPageCursor
			}
			return c.Versions(ctx, name, int(below), int(page.rowLimit()))
		}, func(row templates.Version) position { return position{row.CreatedAt, strconv.Itoa(row.Number)} })
	})
}

// GetTemplateVersion returns a version and its image.
func (s *Service) GetTemplateVersion(ctx context.Context, who auth.Principal, name string, number int) (templates.Version, imagestore.Image, error) {
	version, err := inCatalog(ctx, s, who, auth.TemplatesRead, func(c templates.Catalog) (templates.Version, error) {
		return c.Resolve(ctx, fmt.Sprintf("%s@%d", name, number))
	})
	if err != nil {
		return version, imagestore.Image{}, err
	}
	image, err := s.config.Images.Store.Image(version.Digest)
	return version, image, err
}

// DeleteTemplateVersion deletes a version and its tags.
func (s *Service) DeleteTemplateVersion(ctx context.Context, who auth.Principal, name string, number int) error {
	return s.changeCatalog(ctx, who, func(c templates.Catalog) error { return c.DeleteVersion(ctx, name, number) })
}

// TagTemplate makes or moves a tag.
func (s *Service) TagTemplate(ctx context.Context, who auth.Principal, name, tag string, number int) (templates.Template, error) {
	return inCatalog(ctx, s, who, auth.TemplatesWrite, func(c templates.Catalog) (templates.Template, error) {
		if err := c.Tag(ctx, name, tag, number); err != nil {
			return templates.Template{}, err
		}
		return c.Get(ctx, name)
	})
}

// UntagTemplate deletes a tag.
func (s *Service) UntagTemplate(ctx context.Context, who auth.Principal, name, tag string) error {
	return s.changeCatalog(ctx, who, func(c templates.Catalog) error { return c.Untag(ctx, name, tag) })
}

// ShareTemplate lets a platform admin show a tenant's template to all tenants, or no longer.
func (s *Service) ShareTemplate(ctx context.Context, who auth.Principal, tenantID, name string, shared bool) (templates.Template, error) {
	if err := who.Require(auth.Admin); err != nil {
		return templates.Template{}, err
	}
	template, err := s.catalog(tenantID).Share(ctx, name, shared)
	return template, databaseError(ctx, err)
}
