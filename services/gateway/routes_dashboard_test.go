package gateway_test

import "maps"

func init() {
	maps.Copy(walked, map[string]trial{
		"followSandboxes": {endless: true}, "getLineage": {alsoNeeds: []string{"sandboxes:read"}}, "listConnections": {},
		"nameActors": {query: "actor=user:{user}"}, "listOwnPools": {}, "listQuotas": {}, "getOverview": {},

		"getTakeover": {}, "takeOver": {byPerson: true}, "handBack": {byPerson: true}, "watchTerminal": {refusal: guest},

		"createSignInLink": {}, "signInWithLink": {body: `{"secret": "{sign_in_link}"}`},
	})
	objects["sign_in_link"] = func(s *scene) string {
		return s.f.admin.do("POST", s.fill("/v1/admin/users/{user}/sign-in-links"), "").expect(201).text("secret")
	}
}
