package gateway_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const callback = "/v1/sign-in/oidc/callback"

// provider is an OpenID Connect provider that checks the client's secret, the redirect and PKCE, and redeems a code once.
type provider struct {
	*fixture
	issuer string
	key    ed25519.PrivateKey
	codes  sync.Map
}

type grant struct{ challenge, idToken string }

func newProvider(t *testing.T) *provider {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p := &provider{issuer: server.URL, key: private}
	reply := func(w http.ResponseWriter, body object) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(body))
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, object{
			"issuer": p.issuer, "authorization_endpoint": p.issuer + "/authorize", "token_endpoint": p.issuer + "/token",
			"jwks_uri": p.issuer + "/keys", "id_token_signing_alg_values_supported": []string{"EdDSA"},
		})
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, object{"keys": []object{{"kty": "OKP", "crv": "Ed25519", "x": base64.RawURLEncoding.EncodeToString(public)}}})
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		found, known := p.codes.LoadAndDelete(r.FormValue("code"))
		if id, secret, _ := r.BasicAuth(); !known || id != "glovebox" || secret != "hush" ||
			r.FormValue("redirect_uri") != "http://example.com"+callback ||
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != found.(grant).challenge {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		reply(w, object{"access_token": "a", "token_type": "Bearer", "id_token": found.(grant).idToken})
	})
	p.fixture = newFixture(t, func(config *gateway.Config) {
		config.REST.PublicURL = "http://example.com"
		config.Ops.OIDC = ops.OIDCConfig{Issuer: p.issuer, ClientID: "glovebox", ClientSecret: "hush"}
	})
	return p
}

// visit is a browser that is on its way back from the provider.
type visit struct{ cookie, state, code string }

// authorise begins a sign-in, which the provider grants with the usual claims and the given changes.
func (p *provider) authorise(changes object) visit {
	begun := p.anonymous().do("GET", "/v1/sign-in/oidc", "").expect(303)
	location, err := url.Parse(begun.header.Get("Location"))
	require.NoError(p.t, err)
	asked := location.Query()
	require.Equal(p.t, "S256", asked.Get("code_challenge_method"))
	claims := jwt.MapClaims{
		"iss": p.issuer, "aud": asked.Get("client_id"), "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
		"sub": "subject", "email": "A@example.com", "email_verified": true,
	}
	maps.Copy(claims, changes)
	idToken, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(p.key)
	require.NoError(p.t, err)
	back := visit{cookie: begun.cookie(), state: asked.Get("state"), code: ids.New()}
	p.codes.Store(back.code, grant{asked.Get("code_challenge"), idToken})
	return back
}

func (c client) comeBack(v visit) answer {
	return c.anonymous().do("GET", callback+"?scope=openid&state="+v.state+"&code="+v.code, "", "Cookie", v.cookie, "Sec-Fetch-Site", "cross-site")
}

func TestOIDCBindsAUserToIssuerAndSubject(t *testing.T) {
	p := newProvider(t)
	assert.Equal(t, true, p.anonymous().do("GET", "/v1/sign-in", "").object()["oidc"])
	p.comeBack(p.authorise(nil)).problem(403, "forbidden")
	user := p.addUser("a@example.com", p.tenantID, "member")
	p.comeBack(p.authorise(object{"email_verified": false})).problem(403, "forbidden")
	p.comeBack(p.authorise(object{"email_verified": nil})).problem(403, "forbidden")

	elsewhere := client{t: t, url: p.startGateway()}
	browser := p.browser(elsewhere.comeBack(p.authorise(nil)).expect(303).cookie())
	assert.Equal(t, user, browser.userID())
	assert.Equal(t, 1, p.count(`audit_events WHERE action = 'session.sign_in_oidc' AND actor = $1`, "user:"+user))
	p.signIn("a@example.com")

	// From then on the address counts for nothing.
	p.addUser("b@example.com", "", "")
	assert.Equal(t, user, p.browser(p.comeBack(p.authorise(object{"email": "b@example.com"})).cookie()).userID())
	p.comeBack(p.authorise(object{"sub": "another"})).problem(403, "forbidden")
	p.admin.do("PATCH", "/v1/admin/users/"+user, `{"unlink_oidc": true}`).expect(200)
	assert.False(t, browser.works())
	p.comeBack(p.authorise(object{"sub": "another"})).expect(303)
	p.sql(`UPDATE users SET oidc_issuer = 'https://example.org' WHERE id = $1`, user)
	p.comeBack(p.authorise(object{"sub": "another"})).problem(403, "forbidden")
}

func TestOIDCAndInvitations(t *testing.T) {
	p := newProvider(t)
	invitation := p.invite("a@example.com", "member")
	browser := p.browser(p.comeBack(p.authorise(nil)).expect(303).cookie())
	assert.Nil(t, browser.me("tenant"))
	browser.accept(invitation).expect(200)

	// Whoever made an account in another's name loses it when that person arrives.
	squatter := p.browser(p.signUp(p.invite("b@example.com", "viewer")).expect(201).cookie())
	p.comeBack(p.authorise(object{"sub": "b", "email": "b@example.com"})).expect(303)
	assert.False(t, squatter.works())
	p.trySignIn("b@example.com", password).expect(401)
}

func TestOIDCRefusesWhatItDidNotAskFor(t *testing.T) {
	p := newProvider(t)
	p.addUser("a@example.com", "", "")
	used, other := p.authorise(nil), p.authorise(nil)
	p.comeBack(used).expect(303)
	visits := map[string]visit{
		"a used code":            used,
		"no cookie":              {"", other.state, other.code},
		"another's state":        {used.cookie, other.state, other.code},
		"another's code":         {used.cookie, used.state, p.authorise(nil).code},
		"the provider's refusal": {other.cookie, other.state, ""},
		"another nonce":          p.authorise(object{"nonce": "other"}),
		"another audience":       p.authorise(object{"aud": "other"}),
		"another issuer":         p.authorise(object{"iss": "https://example.org"}),
		"expired":                p.authorise(object{"exp": time.Now().Add(-time.Hour).Unix()}),
		"no subject":             p.authorise(object{"sub": ""}),
	}
	_, p.key, _ = ed25519.GenerateKey(nil)
	visits["another signer"] = p.authorise(nil)
	for name, v := range visits {
		assert.Equal(t, 401, p.comeBack(v).status, name)
	}
	assert.Equal(t, 1, p.count("sessions"))
	p.comeBack(other).expect(303)
}
