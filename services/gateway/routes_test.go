package gateway_test

import (
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
)

// This file is all that the walk in isolation_test.go knows of the API. A new operation needs a line in walked, and a
// new path parameter one in objects.

// trial is the least that an operation accepts.
type trial struct {
	// body and query may name objects, such as {snapshot}, and {unique} text.
	body, query string
	// refusal is the code with which a rightful caller is answered, if the request cannot succeed.
	refusal string
	// alsoNeeds are the scopes that this request needs beside the declared one.
	alsoNeeds []string
	// endless marks a stream of which only the first line is read.
	endless bool
	// byPerson marks an operation that needs a session as well as its scope.
	byPerson bool
}

// guest marks an operation that must reach the sandbox, where the fake refuses it with this code.
const guest = "disk_full"

var viewerScopes = func() (names []string) {
	for _, scope := range auth.Viewer.Scopes() {
		names = append(names, string(scope))
	}
	return names
}()

var walked = map[string]trial{
	"getHealth": {}, "getReadiness": {}, "getSpec": {},

	"createSandbox": {}, "listSandboxes": {}, "getSandbox": {}, "updateSandbox": {}, "deleteSandbox": {},
	"pauseSandbox": {}, "resumeSandbox": {}, "forkSandbox": {},
	"rollbackSandbox": {body: `{"snapshot": "{snapshot}"}`},

	"getMetrics": {refusal: "unavailable"}, "getQuota": {}, "listUsage": {}, "exportUsage": {},
	"getTenantQuota": {}, "setTenantQuota": {body: `{}`}, "listAnyUsage": {}, "exportAnyUsage": {},

	"createSnapshot": {}, "listSnapshots": {query: "sandbox={sandbox}"}, "getSnapshot": {}, "deleteSnapshot": {},

	"listAuditEvents": {}, "followAuditEvents": {endless: true}, "exportAuditEvents": {}, "verifyAuditEvents": {},
	"listAnyAuditEvents": {}, "followAnyAuditEvents": {endless: true}, "exportAnyAuditEvents": {}, "verifyAnyAuditEvents": {},
	"getAuditRetention": {}, "getTenantAuditRetention": {}, "setTenantAuditRetention": {body: `{"retention_days": 1}`},

	"createWebhook": {body: newWebhook, alsoNeeds: []string{"sandboxes:read"}},
	"listWebhooks":  {}, "getWebhook": {}, "updateWebhook": {}, "deleteWebhook": {}, "rotateWebhookSecret": {}, "testWebhook": {},
	"listWebhookDeliveries": {}, "getWebhookDelivery": {}, "redeliverWebhook": {},

	"exec":          {body: `{"command": "cat"}`, refusal: guest},
	"startProcess":  {body: `{"command": "cat"}`, refusal: guest},
	"listProcesses": {refusal: guest}, "getProcess": {refusal: guest}, "streamOutput": {refusal: guest},
	"writeStdin": {refusal: guest}, "signalProcess": {refusal: guest}, "waitForProcess": {refusal: guest},
	"acknowledgeOutput": {body: `{"cursor": "AQAAAAAAAAAAAAAAAAAAAAAA"}`, refusal: guest},
	"createTerminal":    {refusal: guest}, "attachTerminal": {refusal: guest},

	"downloadFile": {query: "path=a", refusal: guest}, "uploadFile": {query: "path=a", refusal: guest},
	"removeFile": {query: "path=a", refusal: guest}, "statFile": {query: "path=a", refusal: guest},
	"listFiles": {query: "path=a", refusal: guest}, "watchFiles": {query: "path=a", refusal: guest},
	"downloadArchive": {query: "path=a", refusal: guest}, "uploadArchive": {query: "path=a", refusal: guest},
	"makeDirectory": {body: `{"path": "a"}`, refusal: guest},
	"moveFile":      {body: `{"source": "a", "destination": "b"}`, refusal: guest},

	"getSignInMethods": {}, "beginOidcSignIn": {refusal: "unsatisfiable"}, "finishOidcSignIn": {refusal: "unsatisfiable"},
	"signIn": {body: `{"email": "{email}", "password": "` + password + `"}`},
	"signUp": {body: `{"invitation": "{invitation_secret}", "password": "` + password + `"}`},
	"getMe":  {}, "signOut": {}, "chooseTenant": {body: `{"tenant": "{tenant}"}`},
	"changePassword":   {body: `{"current_password": "` + password + `", "new_password": "` + password + `!"}`},
	"acceptInvitation": {body: `{"invitation": "{invitation_secret}"}`, refusal: "forbidden"},

	"listMembers": {}, "removeMember": {alsoNeeds: viewerScopes},
	"setMemberRole":    {body: `{"role": "viewer"}`, alsoNeeds: viewerScopes},
	"createInvitation": {body: `{"email": "a@example.com", "role": "viewer"}`, alsoNeeds: viewerScopes},
	"listInvitations":  {}, "withdrawInvitation": {},

	"createToken": {}, "listTokens": {}, "revokeToken": {},
	"createKey": {}, "listKeys": {}, "revokeKey": {}, "rotateKey": {},

	"createTenant": {body: `{"name": "{unique}"}`},
	"listTenants":  {}, "getTenant": {}, "deleteTenant": {}, "suspendTenant": {}, "reinstateTenant": {},
	"createTenantKey": {}, "listTenantKeys": {}, "revokeTenantKey": {}, "rotateTenantKey": {},
	"createAdminKey": {}, "listAdminKeys": {}, "revokeAdminKey": {}, "rotateAdminKey": {},
	"listTenantMembers": {}, "setTenantMemberRole": {body: `{"role": "owner"}`}, "removeTenantMember": {},
	"createUser": {body: `{"email": "{unique}@example.com"}`},
	"listUsers":  {}, "getUser": {}, "updateUser": {}, "deleteUser": {},
	"rotateSigningKey": {}, "listSigningKeys": {},
}

// objects make a real object of the scene's tenant for each path parameter, and return its id.
var objects = map[string]func(*scene) string{
	"unique":   func(*scene) string { return ids.New() },
	"process":  func(*scene) string { return ids.New() }, // Only the guest knows its processes.
	"tenant":   func(s *scene) string { return s.tenantID },
	"sandbox":  func(s *scene) string { return s.make(s.owner, "/v1/sandboxes", "") },
	"snapshot": func(s *scene) string { return s.make(s.owner, "/v1/sandboxes/{sandbox}/snapshots", "") },
	"webhook":  func(s *scene) string { return s.make(s.owner, "/v1/webhooks", newWebhook) },
	"delivery": func(s *scene) string { return s.make(s.owner, "/v1/webhooks/{webhook}/test", "") },
	"token":    func(s *scene) string { return s.make(s.rightful, "/v1/tokens", "") },
	"user":     func(s *scene) string { return s.f.addUser(s.fill("{email}"), s.tenantID, "viewer") },
	"email":    func(*scene) string { return ids.New() + "@example.com" },
	"invitation": func(s *scene) string {
		return s.make(s.owner, "/v1/invitations", `{"email": "a@example.com", "role": "viewer"}`)
	},
	"invitation_secret": func(s *scene) string { return s.owner.invite(ids.New()+"@example.com", "viewer") },
	"key": func(s *scene) string {
		if s.below("/v1/admin/keys") {
			return s.make(s.f.admin, "/v1/admin/keys", "")
		}
		return s.make(s.owner, "/v1/keys", `{"scopes": ["keys:write"]}`)
	},
}
