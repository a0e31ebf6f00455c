package daemon

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const expiryParameter = "signature_expiration"

// admit takes a token, or for a file a signature in its place.
func (s *Server) admit(r *http.Request, target edge.Target) (edge.Caller, error) {
	query := r.URL.Query()
	if r.URL.Path != "/files" || r.Header.Get(edge.AccessHeader) != "" || !query.Has("signature") {
		return s.gate.Admit(r, target)
	}
	caller, err := s.gate.AdmitSigned(r, target, func(token string) bool { return signedWith(token, r.Method, query) })
	if err == nil && expired(query, time.Now()) {
		// Clients know these very words.
		err = s.gate.Refuse(r.Context(), caller, "sandbox.access", problem.New(problem.Unauthenticated, "signature is already expired"))
	}
	return caller, err
}

func signedWith(token, method string, query url.Values) bool {
	operation := "write"
	if method == http.MethodGet {
		operation = "read"
	}
	parts := []string{query.Get("path"), operation, query.Get("username"), token}
	if query.Has(expiryParameter) {
		parts = append(parts, query.Get(expiryParameter))
	}
	digest := sha256.Sum256([]byte(strings.Join(parts, ":")))
	expected := "v1_" + base64.RawStdEncoding.EncodeToString(digest[:])
	// With a colon in the user, a part of a signed path could pass for the operation.
	return subtle.ConstantTimeCompare([]byte(expected), []byte(query.Get("signature"))) == 1 && !strings.Contains(query.Get("username"), ":")
}

func expired(query url.Values, now time.Time) bool {
	expiry, err := strconv.ParseInt(query.Get(expiryParameter), 10, 64)
	return query.Has(expiryParameter) && (err != nil || expiry < now.Unix())
}
