package egress

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/glovebox/glovebox/services/agent/egress/mask"
)

// addSecrets puts values in place of placeholders, and returns the masker for the answer, or nil if the host has no
// secrets. Every answer of such a host is masked, since one may hold what an earlier request left there.
func (f *forwarder) addSecrets(r *http.Request, e *exchange) (*mask.Masker, *refusal) {
	bound := e.rules.secretsFor(f.target)
	if len(bound) == 0 {
		return nil, nil
	}
	held, err := f.sandbox.vault.open(f.attachment, e.rules)
	if err != nil {
		return nil, unavailable("the sandbox's secrets cannot be fetched")
	}
	mask.Request(r)
	// One placeholder may begin with another.
	slices.SortStableFunc(bound, func(a, b binding) int { return cmp.Compare(len(b.GetPlaceholder()), len(a.GetPlaceholder())) })
	var forms []*mask.Forms
	var pairs []string
	var addedBytes int
	for _, secret := range bound {
		placeholder := secret.GetPlaceholder()
		value, known := held.values[secret.GetSecretId()]
		if known {
			forms = append(forms, value.forms)
		}
		uses := mentions(r, placeholder)
		if !f.secure() || slices.Contains(pairs, placeholder) || uses == 0 {
			continue
		}
		// A value can be a thousand times as long as its placeholder.
		if addedBytes += uses * len(value.text); addedBytes > maxHeaderBytes {
			return nil, refusedForProtocol("the request would carry more than 64 KiB of secrets. Send each placeholder once.")
		}
		if !secret.expired && (!known || value.version != secret.GetVersion()) {
			// The policy that goes with the new value may bind it to other hosts.
			return nil, unavailable("the secret " + secret.GetName() + " has just been changed")
		} else if !httpguts.ValidHeaderFieldValue(value.text) {
			return nil, refusedForProtocol("the secret " + secret.GetName() + " has a line break or a control character, so it cannot be sent.")
		}
		if claimed, refused := f.claimSecret(e, secret.GetSecretId()); refused != nil {
			return nil, refused
		} else if claimed && known {
			pairs = append(pairs, placeholder, value.text)
		}
	}
	if len(pairs) > 0 {
		substitute(r, pairs)
	}
	return mask.New(forms...), nil
}

func mentions(r *http.Request, placeholder string) (count int) {
	visit(r, func(text string, whole bool) string {
		if text == placeholder || !whole {
			count += strings.Count(text, placeholder)
		}
		return text
	})
	return count
}

// substitute takes placeholders and their values in turn.
func substitute(r *http.Request, pairs []string) {
	replacer := strings.NewReplacer(pairs...)
	visit(r, func(text string, whole bool) string {
		if whole && slices.Index(pairs, text)%2 != 0 {
			return text
		}
		return replacer.Replace(text)
	})
}

// visit lets change rewrite each place where a credential goes: a header's value, what Basic authentication encodes,
// and the whole value of a query parameter. A path or a body is left out, since servers store and publish those.
func visit(r *http.Request, change func(text string, whole bool) string) {
	for name, values := range r.Header {
		for i, value := range values {
			scheme, encoded, _ := strings.Cut(value, " ")
			decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if name == "Authorization" && strings.EqualFold(scheme, "Basic") && err == nil {
				if changed := change(string(decoded), false); changed != string(decoded) {
					values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(changed))
					continue
				}
			}
			if name != "Connection" && name != "Upgrade" && name != "Te" {
				values[i] = change(value, false)
			}
		}
	}
	parameters := strings.Split(r.URL.RawQuery, "&")
	for i, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		if changed := change(value, true); changed != value {
			parameters[i] = name + "=" + url.QueryEscape(changed)
		}
	}
	r.URL.RawQuery = strings.Join(parameters, "&")
}
