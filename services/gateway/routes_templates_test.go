package gateway_test

import (
	"maps"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	newBuild = `{"template": "walked", "dockerfile": "FROM scratch"}`
	// walkedVersion is too long to turn up in another answer by chance.
	walkedVersion = "987654321"
)

func init() {
	maps.Copy(walked, map[string]trial{
		"listTemplates": {}, "getTemplate": {}, "deleteTemplate": {},
		"listTemplateVersions": {}, "getTemplateVersion": {}, "deleteTemplateVersion": {},
		"tagTemplate": {body: `{"version": {version}}`}, "untagTemplate": {},
		"listTenantTemplates": {}, "shareTemplate": {body: `{"shared": false}`},

		"createBuild": {body: newBuild}, "buildArchive": {query: "template=walked"},
		"listBuilds": {}, "getBuild": {}, "cancelBuild": {}, "streamBuildLog": {query: "follow=false"},
		"createUpload": {}, "listUploads": {}, "deleteUpload": {},
	})
	maps.Copy(objects, map[string]func(*scene) string{
		"template": func(s *scene) string {
			name := ids.New()
			image, err := s.f.config.Ops.Images.Store.PutImage(s.t.Context(), nil, v1.Config{})
			require.NoError(s.t, err)
			s.f.sql(`INSERT INTO templates (id, tenant_id, name, last_version) VALUES ($1, $2, $1, `+walkedVersion+` - 1)`, name, s.tenantID)
			s.f.sql(`SELECT install_template($1, $2, $3)`, s.tenantID, name, image.Digest)
			return name
		},
		"version": func(*scene) string { return walkedVersion },
		"tag": func(s *scene) string {
			tag := ids.New()
			s.f.sql(`INSERT INTO template_tags VALUES ($1, $2, `+walkedVersion+`)`, s.fill("{template}"), tag)
			return tag
		},
		"build":  func(s *scene) string { return s.make(s.owner, "/v1/builds", newBuild) },
		"upload": func(s *scene) string { return s.make(s.owner, "/v1/uploads", "") },
	})
}
