package gateway_test

import (
	"context"
	"maps"

	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	anyProfile = `{"name": "{unique}", "policy": {}}`
	anySecret  = `{"name": "S{unique}", "value": "a long enough value", "hosts": ["example.com"]}`
)

func init() {
	maps.Copy(walked, map[string]trial{
		"getSandboxPolicy": {}, "getCeiling": {}, "getTenantCeiling": {}, "setTenantCeiling": {body: `{}`},
		"createProfile": {body: anyProfile}, "listProfiles": {}, "getProfile": {}, "updateProfile": {}, "deleteProfile": {},
		"createSharedProfile": {body: anyProfile}, "listSharedProfiles": {}, "getSharedProfile": {}, "updateSharedProfile": {},
		"deleteSharedProfile": {},
		"createSecret":        {body: anySecret}, "listSecrets": {}, "getSecret": {}, "updateSecret": {}, "deleteSecret": {},
	})
	objects["secret"] = func(s *scene) string { return s.make(s.owner, "/v1/secrets", anySecret) }
	objects["profile"] = func(s *scene) string {
		if s.below("/v1/admin/profiles") {
			return s.make(s.f.admin, "/v1/admin/profiles", anyProfile)
		}
		return s.make(s.owner, "/v1/profiles", anyProfile)
	}
}

func (*fakeScheduler) DeliverPolicy(context.Context, *schedulerv1.DeliverPolicyRequest) (*done, error) {
	return &done{}, nil
}
