package auth

import "github.com/golang-jwt/jwt/v5"

// LooksLikeCredential reports whether text has the form of an API key or a token, valid or not. It tells what must
// not be passed on to a sandbox.
func LooksLikeCredential(text string) bool {
	if _, err := ParseKey(text); err == nil {
		return true
	}
	var found jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(text, &found) // What is no JWT has no issuer.
	return found.Issuer == tokenIssuer
}
