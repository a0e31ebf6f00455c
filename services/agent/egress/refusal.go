package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/netrules"
)

// reasonHeader tells the proxy's own answers from an upstream's.
const reasonHeader = "Glovebox-Reason"

const (
	reasonNotAllowed = "not_allowed"
	reasonDenied     = "denied"
	reasonCeiling    = "above_ceiling"
	reasonApproval   = "approval_required"
	reasonAddress    = "closed_address"
	reasonMismatch   = "name_mismatch"
	reasonProtocol   = "unsupported_protocol"
	reasonLimit      = "connection_limit"
	// These two are failures, not decisions.
	reasonUpstream    = "upstream_failed"
	reasonUnavailable = "unavailable"
)

// refusal is why the proxy answers in an upstream's place. All of it may be shown to the guest.
type refusal struct {
	status       int
	reason, text string
	// narrow asks for an approval of the request alone, not of its host.
	narrow bool
}

func (r *refusal) Error() string { return "Glovebox: " + r.text }

func (r *refusal) blocksHost() bool {
	return r.reason == reasonNotAllowed || r.reason == reasonDenied || r.reason == reasonCeiling || r.reason == reasonAddress
}

func (r *refusal) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set(reasonHeader, r.reason)
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, r.Error(), r.status)
	if request.ProtoMajor == 2 {
		_ = http.NewResponseController(w).Flush() // So that the stream counts for as long as the guest does not read it.
	}
}

func refuse(status int, reason, format string, arguments ...any) *refusal {
	return &refusal{status: status, reason: reason, text: fmt.Sprintf(format, arguments...)}
}

func refusedByDefault(target netrules.Target, request *netrules.Request, byRequest bool) *refusal {
	const remedy = `Ask for an approval of it, or have it added to the sandbox's "network.allow".`
	switch {
	case byRequest && request != nil:
		return refuse(http.StatusForbidden, reasonNotAllowed, "the sandbox's network policy allows some requests to %s, but not %.32s %.256s. %s",
			target, request.Method(), request.Path(), remedy)
	case byRequest:
		return refuse(http.StatusForbidden, reasonNotAllowed, "the sandbox's network policy allows only HTTP requests to %s. %s", target, remedy)
	}
	return refuse(http.StatusForbidden, reasonNotAllowed, "the sandbox's network policy does not allow %s. %s", target, remedy)
}

func refusedByRule(target netrules.Target, rule netrules.Rule) *refusal {
	return refuse(http.StatusForbidden, reasonDenied, "the sandbox's network policy denies this to %s, by the rule %q. An approval cannot lift that.", target, rule)
}

// refusedByAlias names neither the address nor the rule, since a guest may not learn what a name means.
func refusedByAlias() *refusal {
	return refuse(http.StatusForbidden, reasonDenied, "the sandbox's network policy denies this host under its name or its address. An approval cannot lift that.")
}

func refusedByCeiling(target netrules.Target) *refusal {
	return refuse(http.StatusForbidden, reasonCeiling, "the tenant's ceiling does not allow this to %s. An approval cannot lift that.", target)
}

func refusedUntilApproved(target netrules.Target) *refusal {
	return refuse(http.StatusForbidden, reasonApproval, "this needs an approval for %s, which has been asked for. Try again once it is granted.", target)
}

func refusedForMismatch(target netrules.Target, claimed string) *refusal {
	return refuse(http.StatusForbidden, reasonMismatch, "the connection is to %s, but names %.256q. Connect to the host that you name.", target, claimed)
}

func refusedForProtocol(what string) *refusal {
	return refuse(http.StatusForbidden, reasonProtocol, "%s", what)
}

func refusedForLimit(target netrules.Target) *refusal {
	return refuse(http.StatusTooManyRequests, reasonLimit, "the sandbox has too many connections open to make one to %s. Close some, and try again.", target)
}

func unavailable(what string) *refusal {
	return refuse(http.StatusServiceUnavailable, reasonUnavailable, "%s. Try again shortly.", what)
}

// explain says what kind of thing went wrong with an upstream, in words that hold nothing that the upstream sent.
func explain(target netrules.Target, err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if closed, ok := errors.AsType[*addresses.Refusal](err); ok {
		return refuse(http.StatusForbidden, reasonAddress, "%s cannot be reached: %s.", target, closed)
	}
	what := "broke off, or did not answer in HTTP"
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		what = "has no address: the name does not exist"
	} else if ok {
		what = "could not be looked up"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		what = "has a certificate that is not valid for it, or is from an authority that the sandbox's host does not trust"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		what = "refused the connection"
	} else if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		what = "did not answer in time"
	} else if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		what = "cannot be reached from the sandbox's host"
	}
	return refuse(http.StatusBadGateway, reasonUpstream, "%s is allowed, but %s.", target, what)
}
