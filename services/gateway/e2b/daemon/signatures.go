package daemon

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"hash"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	expiryParameter = "signature_expiration"
	maxExpiryBytes  = 32
)

// admit takes a token, or for a file a signature in its place.
func (s *Server) admit(r *http.Request, target edge.Target) (edge.Caller, error) {
	query := r.URL.Query()
	if r.URL.Path != "/files" || r.Header.Get(edge.AccessHeader) != "" || !query.Has("signature") {
		return s.gate.Admit(r, target)
	}
	caller, err := s.gate.AdmitSigned(r, target, signatureCheck(r.Method, query))
	if err == nil && expired(query, time.Now()) {
		// Clients know these very words.
		err = s.gate.Refuse(r.Context(), caller, "sandbox.access", problem.New(problem.Unauthenticated, "signature is already expired"))
	}
	return caller, err
}

// signatureCheck tells whether a token made a query's signature. A stranger can have it tried on every sandbox's token,
// so what the stranger chose is hashed only once.
func signatureCheck(method string, query url.Values) func(token string) bool {
	operation, user, signature := "write", query.Get("username"), []byte(query.Get("signature"))
	if method == http.MethodGet {
		operation = "read"
	}
	var expiry string
	if query.Has(expiryParameter) {
		expiry = ":" + query.Get(expiryParameter)
	}
	// With a colon in the user, a part of a signed path could pass for the operation.
	if strings.Contains(user, ":") || len(expiry) > maxExpiryBytes {
		return func(string) bool { return false }
	}
	start, _ := sha256.New().(hash.Cloner) // Every hash of the standard library is one, and cannot fail.
	start.Write([]byte(query.Get("path") + ":" + operation + ":" + user + ":"))
	return func(token string) bool {
		whole, _ := start.Clone()
		whole.Write([]byte(token + expiry))
		expected := base64.RawStdEncoding.AppendEncode([]byte("v1_"), whole.Sum(nil))
		return subtle.ConstantTimeCompare(expected, signature) == 1
	}
}

func expired(query url.Values, now time.Time) bool {
	expiry, err := strconv.ParseInt(query.Get(expiryParameter), 10, 64)
	return query.Has(expiryParameter) && (err != nil || expiry < now.Unix())
}
