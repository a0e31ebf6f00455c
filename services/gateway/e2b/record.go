package e2b

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/policy"
)

const settingsVersion = 1

// The native API's bounds on labels.
const (
	maxLabels          = 64
	maxLabelKeyRunes   = 128
	maxLabelValueRunes = 1024
)

// settings are what an E2B client said of a sandbox that its native row does not hold.
type settings struct {
	Version int `json:"version"`
	// Native marks a sandbox that was not made through the adapter, and whose service URLs are therefore not E2B's.
	Native bool `json:"native,omitempty"`
	exposure
	Egress egress `json:"egress"`
	// Applied is what Egress was translated to. It shows whether the native API has changed the policy since.
	Applied       policy.Network `json:"applied"`
	InternetAsked *bool          `json:"allowInternetAccess,omitempty"`
	// RebootAfterTimeout has a sandbox that paused itself resume without its memory.
	RebootAfterTimeout bool `json:"rebootAfterTimeout,omitempty"`
	// Request is the digest of a create that had an idempotency key.
	Request string `json:"request,omitempty"`
}

func (s settings) encode() string {
	s.Version = settingsVersion
	encoded, _ := json.Marshal(s) // Nothing in it can fail to be encoded.
	return string(encoded)
}

// record is all that the adapter keeps of a sandbox. One that was made natively has the zero value, until a client
// sets its network or its retention.
type record struct {
	settings
	// overflow is the metadata that labels cannot hold.
	overflow  map[string]string
	retention *int64
}

func (s *Server) records(ctx context.Context, sandboxIDs ...string) (map[string]record, error) {
	rows, err := s.queries.GetE2BSandboxes(ctx, sandboxIDs)
	records := map[string]record{}
	for _, row := range rows {
		kept := record{overflow: fromBase64(row.Metadata), retention: row.RetentionSeconds}
		if err := json.Unmarshal([]byte(row.Settings), &kept.settings); err != nil || kept.Version != settingsVersion {
			return nil, fmt.Errorf("the E2B settings of sandbox %s are in a format that this version cannot read", row.SandboxID)
		}
		records[row.SandboxID] = kept
	}
	return records, err
}

func (s *Server) keep(ctx context.Context, sandboxID string, kept record) error {
	defer s.exposures.Remove(sandboxID)
	kept.Native = false // A fork is E2B's, whatever its parent is.
	return s.queries.PutE2BSandbox(ctx, db.PutE2BSandboxParams{
		SandboxID: sandboxID, Metadata: toBase64(kept.overflow), Settings: kept.encode(), RetentionSeconds: kept.retention,
	})
}

func isLabel(key, value string) bool {
	return key != "" && !strings.Contains(key, "=") && storable(key) && storable(value) &&
		utf8.RuneCountInString(key) <= maxLabelKeyRunes && utf8.RuneCountInString(value) <= maxLabelValueRunes
}

// splitMetadata makes labels of as much as can be, so that native lists and usage reports see it.
func splitMetadata(metadata map[string]string) (labels, overflow map[string]string) {
	labels, overflow = map[string]string{}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if value := metadata[key]; len(labels) < maxLabels && isLabel(key, value) {
			labels[key] = value
		} else {
			overflow[key] = value
		}
	}
	return labels, overflow
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// toBase64 lets jsonb hold any text, NUL included.
func toBase64(plain map[string]string) map[string]string {
	encoded := map[string]string{}
	for key, value := range plain {
		encoded[base64Of(key)] = base64Of(value)
	}
	return encoded
}

func fromBase64(encoded map[string]string) map[string]string {
	decode := func(text string) string {
		plain, _ := base64.StdEncoding.DecodeString(text) // Only toBase64 wrote it.
		return string(plain)
	}
	plain := map[string]string{}
	for key, value := range encoded {
		plain[decode(key)] = decode(value)
	}
	return plain
}
