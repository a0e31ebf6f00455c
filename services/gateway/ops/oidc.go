package ops

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// OIDCConfig names the OpenID Connect provider. An empty Issuer turns sign-in through one off.
type OIDCConfig struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is where browsers reach the callback.
	RedirectURL string
}

var providerClient = &http.Client{
	Timeout:   30 * time.Second,
	Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
}

// oidcFlow is the secret of one sign-in. The browser keeps it in a cookie, and all else derives from it, so any gateway
// can finish what another began.
type oidcFlow struct{ auth.Secret }

func (f oidcFlow) state() string    { return f.Derive("state").Text("") }
func (f oidcFlow) nonce() string    { return f.Derive("nonce").Text("") }
func (f oidcFlow) verifier() string { return f.Derive("verifier").Text("pkce-") }

// OffersOIDC reports whether a provider is set up.
func (s *Service) OffersOIDC() bool { return s.config.OIDC.Issuer != "" }

// discover asks the provider for its endpoints at first use, so that a gateway starts while the provider is down.
func (s *Service) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	config := s.config.OIDC
	if !s.OffersOIDC() {
		return nil, nil, problem.New(problem.Unsatisfiable, "this installation has no OpenID Connect provider; sign in with a password")
	}
	provider := s.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, providerClient), config.Issuer); err != nil {
			slog.WarnContext(ctx, "the OpenID Connect provider cannot be discovered", "error", err)
			return nil, nil, problem.New(problem.Unavailable, "the identity provider does not answer as it should; try again, or tell the operator")
		}
		s.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, RedirectURL: config.RedirectURL,
		Endpoint: provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}, nil
}

// BeginOIDC returns where to send a browser, and a cookie that it must bring back.
func (s *Service) BeginOIDC(ctx context.Context) (location, cookie string, err error) {
	_, client, err := s.discover(ctx)
	if err != nil {
		return "", "", err
	}
	flow := oidcFlow{auth.NewSecret()}
	return client.AuthCodeURL(flow.state(), oidc.Nonce(flow.nonce()), oauth2.S256ChallengeOption(flow.verifier())), flow.Text(""), nil
}

// identity is who the provider says has signed in.
type identity struct {
	Issuer  string `json:"-"`
	Subject string `json:"sub"`
	Email   string `json:"email"`
	Name    string `json:"name"`
	// Verified is a string at some providers.
	Verified any `json:"email_verified"`
}

// FinishOIDC begins a session for the code with which the provider sent a browser back.
func (s *Service) FinishOIDC(ctx context.Context, cookie, state, code string) (Pass, error) {
	provider, client, err := s.discover(ctx)
	if err != nil {
		return Pass{}, err
	}
	secret, ok := auth.ParseSecret("", cookie)
	flow := oidcFlow{secret}
	if !ok || subtle.ConstantTimeCompare([]byte(state), []byte(flow.state())) != 1 {
		return Pass{}, problem.New(problem.Unauthenticated, "this browser did not begin the sign-in, or took too long; begin again")
	}
	if code == "" {
		return Pass{}, problem.New(problem.Unauthenticated, "the identity provider refused the sign-in; ask its operator for access")
	}
	var person identity
	err = s.strangers.providers.pass(ctx, func() (err error) {
		person, err = redeem(oidc.ClientContext(ctx, providerClient), provider, client, flow, code)
		return err
	})
	if problem.Is(err, problem.Unavailable) {
		return Pass{}, err
	}
	if err != nil {
		slog.WarnContext(ctx, "an OpenID Connect sign-in failed", "error", bounded(err.Error(), maxDetailBytes))
		return Pass{}, problem.New(problem.Unauthenticated, "the identity provider did not confirm the sign-in; begin again, or give the operator this trace_id")
	}
	person.Issuer = s.config.OIDC.Issuer

	user, err := s.queries.FindUserBySubject(ctx, db.FindUserBySubjectParams{Issuer: person.Issuer, Subject: person.Subject})
	if err != nil && ifMissing(err, nil) == nil {
		user, err = s.claimant(ctx, person)
	}
	if err != nil {
		return Pass{}, databaseError(ctx, err)
	}
	return s.beginSession(ctx, user.ID, "", func(ctx context.Context, q *db.Queries) error {
		return editUser(ctx, q, user.ID, "", person.link)
	})
}

func redeem(ctx context.Context, provider *oidc.Provider, client *oauth2.Config, flow oidcFlow, code string) (person identity, err error) {
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(flow.verifier()))
	if err != nil {
		return identity{}, err
	}
	text, _ := token.Extra("id_token").(string)
	idToken, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, text)
	if err != nil {
		return identity{}, err
	}
	if idToken.Nonce != flow.nonce() || idToken.Subject == "" {
		return identity{}, errors.New("the ID token has the wrong nonce, or no subject")
	}
	err = idToken.Claims(&person)
	return person, err
}

// claimant finds the user for an account of the provider that is new here, and makes one if the address is invited.
func (s *Service) claimant(ctx context.Context, person identity) (db.User, error) {
	if person.Verified != true && person.Verified != "true" {
		return db.User{}, problem.New(problem.Forbidden, "the identity provider has not verified your email address; verify it there, and sign in again")
	}
	email := strings.ToLower(person.Email)
	invited, err := s.queries.IsInvited(ctx, email)
	if err == nil && invited {
		_, err = s.queries.InsertUser(ctx, db.InsertUserParams{ID: ids.New(), Email: email, Verified: true})
	}
	if err != nil {
		return db.User{}, err
	}
	user, err := s.queries.FindUserByEmail(ctx, email)
	return user, ifMissing(err, problem.New(problem.Forbidden, "nobody has invited %q; ask a tenant's owner or a platform admin", bounded(email, 254)))
}

// link binds a user to the provider's account, for good.
func (person identity) link(user *db.User) error {
	if user.OidcSubject != nil && (*user.OidcSubject != person.Subject || *user.OidcIssuer != person.Issuer) {
		return problem.New(problem.Forbidden, "your address belongs to another account of the identity provider; ask a platform admin to unlink it")
	}
	if !user.Verified {
		user.PasswordHash = "" // Whoever held the invitation chose it, and that may not be this person.
	}
	user.Name = cmp.Or(user.Name, strings.ReplaceAll(bounded(person.Name, 120), "\x00", ""))
	user.Verified, user.OidcIssuer, user.OidcSubject = true, &person.Issuer, &person.Subject
	return nil
}
