package webhooks

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/runes"
)

const maxResponseBytes = 1024

// CheckURL refuses what could never be delivered to. A name is judged at each delivery, by what it then resolves to.
func CheckURL(text string, rules addresses.Rules) error {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") || parsed.Hostname() == "" {
		return problem.New(problem.InvalidRequest, "url must be an absolute http or https URL, such as https://example.com/hooks")
	}
	if parsed.User != nil {
		return problem.New(problem.InvalidRequest, "url must not hold a user or a password; have the receiver check the signature")
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return problem.New(problem.InvalidRequest, "the port in url must be from 1 to 65535")
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	if strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(parsed.Hostname()), "."), ".localhost") {
		address, err = netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	if err == nil {
		if err := rules.Check(address); err != nil {
			return problem.New(problem.InvalidRequest, "url cannot be used: %s", err)
		}
	}
	return nil
}

// request is all that one attempt needs.
type request struct {
	url, messageID string
	payload        []byte
	secrets        [][]byte
}

func (r request) signature(timestamp string) string {
	signatures := make([]string, len(r.secrets))
	for i, secret := range r.secrets {
		mac := hmac.New(sha256.New, secret)
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", r.messageID, timestamp, r.payload)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}

// newTransport uses no proxy, which would connect to what the dialer never saw.
func newTransport(dialer addresses.Dialer) *http.Transport {
	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    10 * time.Second,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 32 << 10,
		MaxIdleConns:           QueueWorkers,
		MaxIdleConnsPerHost:    perTenant,
		IdleConnTimeout:        10 * time.Second,
	}
}

// send makes one attempt. A bare transport follows no redirect.
func (r request) send(ctx context.Context, transport http.RoundTripper, timeout time.Duration) (attempt Attempt, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	defer func() {
		attempt.At, attempt.DurationMs, attempt.Error = start.UTC(), time.Since(start).Milliseconds(), explain(err, timeout)
	}()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(r.payload))
	if err != nil {
		return attempt, err
	}
	timestamp := strconv.FormatInt(start.Unix(), 10)
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "Glovebox-Webhooks/1")
	post.Header.Set("Webhook-Id", r.messageID)
	post.Header.Set("Webhook-Timestamp", timestamp)
	post.Header.Set("Webhook-Signature", r.signature(timestamp))
	response, err := transport.RoundTrip(post)
	if err != nil {
		return attempt, err
	}
	defer response.Body.Close()
	// Closing is what ends the read of a connection that the receiver has upgraded.
	defer context.AfterFunc(ctx, func() { response.Body.Close() })()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes)) // The status alone decides.
	attempt.Status = response.StatusCode
	attempt.Response = runes.Storable(string(body))
	return attempt, nil
}

// explain never quotes an error of the network, which names the installation's own addresses and resolvers.
func explain(err error, timeout time.Duration) string {
	refusal, refused := errors.AsType[*addresses.Refusal](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return ""
	case refused:
		return refusal.Error()
	case unresolved:
		return "the host's name could not be resolved"
	case untrusted:
		return "the receiver's TLS certificate is not valid for its name, or not trusted"
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer came within %s", timeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	default:
		return "the connection failed, or the answer was not HTTP"
	}
}
