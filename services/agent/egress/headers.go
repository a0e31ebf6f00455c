package egress

import (
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

type headerRule struct {
	host netrules.Host
	set  map[string]string
}

func compileHeaders(wire []*agentv1.HeaderRule) (compiled []headerRule) {
	for _, rule := range wire {
		if host, err := netrules.ParseNames(rule.GetHost()); err == nil {
			compiled = append(compiled, headerRule{host, rule.GetSet()})
		}
	}
	return compiled
}

func (r *rules) headersFor(target netrules.Target) map[string]string {
	for _, rule := range r.headers {
		if rule.host.Matches(target) {
			return rule.set
		}
	}
	return nil
}

// setHeaders applies the host's header rule. The values may be credentials, so plain HTTP gets none.
func (f *forwarder) setHeaders(r *http.Request, e *exchange) {
	set := e.rules.headersFor(f.target)
	if len(set) == 0 || !f.secure() {
		return
	}
	// A header that Connection names would be dropped on the way.
	upgrade := httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Upgrade")
	if r.Header.Del("Connection"); upgrade {
		r.Header.Set("Connection", "Upgrade")
	}
	for name, value := range set {
		r.Header.Set(name, value)
	}
}
