package gateway_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/rest"
	"github.com/glovebox/glovebox/services/internal/auth"
)

var publicOperations = []string{
	"getHealth", "getReadiness", "getSpec", "getSignInMethods", "signIn", "signUp", "beginOidcSignIn", "finishOidcSignIn",
	"signInWithLink",
}

// TestEveryRouteKeepsCallersApart walks the router. routes_test.go tells it how to call each route.
func TestEveryRouteKeepsCallersApart(t *testing.T) {
	f := newFixture(t)
	f.agent.refuse(guest, "the request got through")
	router, err := rest.NewRouter(f.config.REST, nil)
	require.NoError(t, err)

	// One tenant has an object of every kind, none of which any list may show to another.
	bystander := newScene(t, f, "")
	for name := range objects {
		bystander.fill("{" + name + "}")
	}

	var routed, public []string
	require.NoError(t, chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		item := spec().Paths.Value(route)
		require.NotNil(t, item, "the spec lacks %s", route)
		operation := item.GetOperation(method)
		require.NotNil(t, operation, "the spec lacks %s %s", method, route)
		routed = append(routed, operation.OperationID)
		if operation.Extensions["x-scope"] == nil {
			public = append(public, operation.OperationID)
		}
		t.Run(operation.OperationID, func(t *testing.T) { newScene(t, f, route).walk(method, operation, bystander) })
		return nil
	}))

	var described []string
	for _, item := range spec().Paths.Map() {
		for _, operation := range item.Operations() {
			described = append(described, operation.OperationID)
		}
	}
	assert.ElementsMatch(t, described, routed, "the router and the spec have different operations")
	assert.ElementsMatch(t, routed, slices.Collect(maps.Keys(walked)))
	assert.ElementsMatch(t, publicOperations, public)
}

// scene is a new tenant with the objects that one route is about.
type scene struct {
	t        *testing.T
	f        *fixture
	route    string
	tenantID string
	// owner holds every scope, and rightful just what the route asks for.
	owner, rightful client
	makers          map[string]func(*scene) string
	made            map[string]string
}

func newScene(t *testing.T, f *fixture, route string) *scene {
	s := &scene{t: t, f: f, route: route, tenantID: f.newTenant(), makers: objects, made: map[string]string{}}
	s.owner = s.key(s.tenantID)
	s.rightful = s.owner
	return s
}

func (s *scene) key(tenantID string, scopes ...string) client {
	return client{t: s.t, url: s.f.url, key: s.f.newKey(tenantID, scopes).key}
}

func (s *scene) session(tenantID, role string) client {
	session := s.f.newSession(tenantID, role)
	session.t = s.t
	return session
}

func (s *scene) below(prefix string) bool { return strings.HasPrefix(s.route, prefix) }

// make posts to a path, and returns the id of what that made.
func (s *scene) make(maker client, path, body string) string {
	maker.t = s.t
	made := maker.do("POST", s.fill(path), s.fill(body))
	require.Less(s.t, made.status, 300, made.body)
	return made.text("id")
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// fill replaces each {name} with the id of an object, which it makes on first use.
func (s *scene) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		name = strings.Trim(name, "{}")
		if s.made[name] == "" || name == "unique" {
			require.Contains(s.t, s.makers, name, "say in routes_test.go how to make a %s", name)
			s.made[name] = s.makers[name](s)
		}
		return s.made[name]
	})
}

func (s *scene) showsNothingOf(other *scene, shown answer) {
	s.t.Helper()
	require.Less(s.t, shown.status, 300, shown.body)
	for kind, id := range other.made {
		// A port's few digits turn up in times and ids.
		if kind != "unique" && kind != "port" && (kind != "tenant" || other != s) {
			require.NotContains(s.t, shown.body, id, "the answer shows a %s", kind)
		}
	}
}

func (s *scene) walk(method string, operation *openapi3.Operation, bystander *scene) {
	t := s.t
	trial, known := walked[operation.OperationID]
	require.True(t, known, "add %s to walked, in routes_test.go", operation.OperationID)
	var traceID string
	try := func(caller client) answer {
		traceID = fmt.Sprintf("%032x", rand.Uint64())
		path, trace := s.fill(strings.TrimSuffix(s.route+"?"+trial.query, "?")), "00-"+traceID+"-00f067aa0ba902b7-01"
		if trial.endless {
			return caller.firstLine(path, "traceparent", trace)
		}
		return caller.do(method, path, s.fill(trial.body), "traceparent", trace)
	}
	nobody := client{t: t, url: s.f.url}
	name, _ := operation.Extensions["x-scope"].(string)
	scope := auth.Scope(name)

	switch scope {
	case "":
		s.fill("{user}")
		s.rightful = nobody
	case auth.SignedIn:
		s.fill("{user}")
		s.rightful = nobody.signIn(s.fill("{email}"))
		for _, caller := range []client{s.owner, s.key(""), s.rightful.token(""), s.rightful.withoutCSRF()} {
			try(caller).problem(403, "forbidden")
		}
	case auth.Admin:
		s.rightful = s.key("")
		for _, caller := range []client{s.owner, s.owner.token(""), s.session(s.tenantID, "owner"), s.session("", "")} {
			try(caller).problem(403, "forbidden")
		}
	default:
		s.walkTenantRoute(scope, trial.alsoNeeds, try, bystander)
	}
	if scope != "" {
		try(nobody).problem(401, "unauthenticated")
		try(client{t: t, url: s.f.url, key: auth.Secret{}.Key()}).problem(401, "unauthenticated")
	}

	// The same request succeeds for its rightful caller, so the refusals were for the right reason and changed nothing.
	if trial.byPerson {
		try(s.rightful).problem(403, "forbidden")
		s.rightful = s.session(s.tenantID, "member")
	}
	if own := try(s.rightful); trial.refusal != "" {
		require.Equal(t, trial.refusal, own.text("code"), own.body)
	} else {
		require.Less(t, own.status, 400, own.body)
	}
	if rule, _ := operation.Extensions["x-audit"].(object); rule != nil && (scope != "" || trial.refusal == "") {
		require.NotZero(t, s.f.count(`audit_events WHERE trace_id = $1 AND action = $2`, traceID, rule["action"]), "it left no audit event")
	}
}

func (s *scene) walkTenantRoute(scope auth.Scope, alsoNeeds []string, try func(client) answer, bystander *scene) {
	t, namesObject := s.t, strings.Contains(s.route, "{")
	if scope != auth.Anyone {
		try(s.key("")).problem(403, "forbidden")
	}

	if scope != auth.Anyone && scope != auth.InTenant {
		require.Contains(t, auth.TenantScopes, scope)
		s.rightful = s.key(s.tenantID, append(alsoNeeds, string(scope))...)
		var others []string
		for _, other := range auth.TenantScopes {
			if other != scope {
				others = append(others, string(other))
			}
		}
		narrow := s.key(s.tenantID, others...)
		for _, caller := range []client{narrow, narrow.token("")} {
			require.Contains(t, try(caller).problem(403, "forbidden"), string(scope))
		}
	}

	if !slices.Contains(auth.Viewer.Scopes(), scope) && slices.Contains(auth.TenantScopes, scope) {
		try(s.session(s.tenantID, "viewer")).problem(403, "forbidden")
	}

	// Another tenant, which is then suspended.
	strangerID := s.f.newTenant()
	stranger := s.key(strangerID)
	for _, caller := range []client{stranger, s.session(strangerID, "owner")} {
		if theirs := try(caller); namesObject {
			theirs.problem(404, "not_found")
		} else {
			s.showsNothingOf(s, theirs)
			s.showsNothingOf(bystander, theirs)
		}
	}
	s.f.admin.do("POST", "/v1/admin/tenants/"+strangerID+"/suspend", "").expect(200)
	try(stranger).problem(403, "tenant_suspended")

	// A token of the same tenant with every scope, but for another sandbox. It may only make or list what is its own.
	s.fill("{snapshot}{token}")
	limited := s.owner.token(`{"sandboxes": ["` + s.make(s.owner, "/v1/sandboxes", "") + `"]}`)
	switch theirs := try(limited); {
	case slices.Contains([]string{"/v1/tokens", "/v1/me"}, s.route) || !namesObject && theirs.status == 200 &&
		slices.Contains([]string{"/v1/sandboxes", "/v1/sandboxes/follow", "/v1/snapshots", "/v1/approvals", "/v1/approvals/follow"}, s.route):
		s.showsNothingOf(s, theirs)
	case namesObject && theirs.status == 404:
		theirs.problem(404, "not_found")
	default:
		theirs.problem(403, "forbidden")
	}
}
