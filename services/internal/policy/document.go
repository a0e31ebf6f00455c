// Package policy says what a sandbox may do: the document that callers write, how it composes with profiles, grants and
// the tenant's ceiling, and who may change it.
//
// An effective policy is never stored. It is worked out from a sandbox's row and its tenant's Library, read in one
// snapshot, and its version is the sum of their revisions. So a change to a profile, a secret or a ceiling is one small
// commit however many sandboxes it reaches, and cannot miss one that is being created.
package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/netrules"
)

// DefaultProfile is the profile of a sandbox that names none, if there is one of that name.
const DefaultProfile = "default"

// Document is the policy of a sandbox or a profile, as the API shows it and Postgres stores it.
type Document struct {
	Profiles []string    `json:"profiles,omitempty"`
	Network  Network     `json:"network,omitzero"`
	Secrets  []SecretUse `json:"secrets,omitempty"`
	// A sandbox's Filesystem is the whole of it, fixed at creation from its request, its profiles and the ceiling.
	Filesystem   Filesystem `json:"filesystem,omitzero"`
	Commands     Commands   `json:"commands,omitzero"`
	MinIsolation Isolation  `json:"min_isolation,omitempty"`
	Monitor      Monitor    `json:"monitor,omitzero"`
}

// Network says what may leave a sandbox. Only in a ceiling and a monitor does a nil list differ from an empty one.
type Network struct {
	Allow []Rule `json:"allow,omitzero"`
	Deny  []Rule `json:"deny,omitempty"`
	Ask   []Rule `json:"ask,omitempty"`
	// Only a sandbox's own document has Headers.
	Headers []HeaderRule `json:"headers,omitempty"`
	// ResetBlocked has a blocked connection fail, as behind a firewall, instead of being told why.
	ResetBlocked bool `json:"reset_blocked,omitempty"`
	// Zero leaves a limit to the operator.
	MaxConnections    uint32 `json:"max_connections,omitempty"`
	MaxBytesPerSecond uint64 `json:"max_bytes_per_second,omitempty"`
}

// Rule is a network rule. In JSON it is a string if it has only a host.
type Rule struct {
	Host    string   `json:"host"`
	Methods []string `json:"methods,omitempty"`
	Paths   []string `json:"paths,omitempty"`
}

// SecretUse gives a sandbox a secret's placeholder. In JSON it is a string if the variable has the secret's name.
type SecretUse struct {
	Name string `json:"name"`
	Env  string `json:"env,omitempty"`
}

// Filesystem restricts a sandbox's files and accounts.
type Filesystem struct {
	ReadOnlyRoot bool     `json:"read_only_root,omitempty"`
	Writable     []string `json:"writable,omitempty"`
	NoRoot       bool     `json:"no_root,omitempty"`
}

// Commands are the rules for the commands that come through the API.
type Commands = commandrules.Rules

// Monitor is a policy on trial: what it would block is reported, and let through.
type Monitor struct {
	Profiles []string `json:"profiles,omitempty"`
	Network  Network  `json:"network,omitzero"`
	Commands Commands `json:"commands,omitzero"`
}

// Isolation is how strongly a runtime keeps a sandbox from its host.
type Isolation string

var isolations = []Isolation{"emulated", "userspace-kernel", "microvm"}

// Meets reports whether i is at least as strong as minimum, which may be empty.
func (i Isolation) Meets(minimum Isolation) bool {
	return slices.Index(isolations, i) >= slices.Index(isolations, minimum)
}

func stronger(a, b Isolation) Isolation {
	if a.Meets(b) {
		return a
	}
	return b
}

// Change is what a request says of a policy. Each part that is set replaces that part.
type Change struct {
	Profiles     []string    `json:"profiles,omitzero"`
	Network      *Network    `json:"network,omitzero"`
	Secrets      []SecretUse `json:"secrets,omitzero"`
	Filesystem   *Filesystem `json:"filesystem,omitzero"`
	Commands     *Commands   `json:"commands,omitzero"`
	MinIsolation Isolation   `json:"min_isolation,omitzero"`
	Monitor      *Monitor    `json:"monitor,omitzero"`
}

// Encode returns the change as a request to a scheduler carries it, which is nil if it changes nothing.
func (c Change) Encode() []byte {
	if encoded, _ := json.Marshal(c); string(encoded) != "{}" { // Nothing in it can fail to be encoded.
		return encoded
	}
	return nil
}

// DecodeChange reads what Encode returned. It refuses a newer service's field, which may be a restriction.
func DecodeChange(encoded []byte) (change Change, err error) {
	if len(encoded) == 0 {
		return change, nil
	}
	if err := decodeStrictly(encoded, &change); err != nil {
		return Change{}, fmt.Errorf("read a policy, which may be from a newer service: %w", err)
	}
	return change, nil
}

func (c Change) appliedTo(d Document) Document {
	if c.Profiles != nil {
		d.Profiles = c.Profiles
	}
	if c.Secrets != nil {
		d.Secrets = c.Secrets
	}
	if c.MinIsolation != "" {
		d.MinIsolation = c.MinIsolation
	}
	replace(&d.Network, c.Network)
	replace(&d.Filesystem, c.Filesystem)
	replace(&d.Commands, c.Commands)
	replace(&d.Monitor, c.Monitor)
	return d
}

func replace[T any](part, with *T) {
	if with != nil {
		*part = *with
	}
}

// RuleOf returns a parsed rule as a document holds it.
func RuleOf(rule netrules.Rule) Rule {
	return Rule{Host: rule.Host.String(), Methods: rule.Methods(), Paths: rule.Paths()}
}

// parsed is for a rule that has been validated. Any other matches nothing.
func (r Rule) parsed() netrules.Rule {
	rule, _ := netrules.Parse(r.Host, r.Methods, r.Paths)
	return rule
}

// String returns the rule as JSON, which is the same for equal canonical rules.
func (r Rule) String() string {
	encoded, _ := r.MarshalJSON() // Strings can always be encoded.
	return string(encoded)
}

type (
	longRule      Rule
	longSecretUse SecretUse
)

// MarshalJSON writes the shorter form that fits.
func (r Rule) MarshalJSON() ([]byte, error) {
	if len(r.Methods)+len(r.Paths) == 0 {
		return json.Marshal(r.Host)
	}
	return json.Marshal(longRule(r))
}

// UnmarshalJSON reads either form.
func (r *Rule) UnmarshalJSON(data []byte) error { return shortOrLong(data, &r.Host, (*longRule)(r)) }

// MarshalJSON writes the shorter form that fits.
func (u SecretUse) MarshalJSON() ([]byte, error) {
	if u.Env == "" || u.Env == u.Name {
		return json.Marshal(u.Name)
	}
	return json.Marshal(longSecretUse(u))
}

// UnmarshalJSON reads either form.
func (u *SecretUse) UnmarshalJSON(data []byte) error {
	return shortOrLong(data, &u.Name, (*longSecretUse)(u))
}

// Variable returns the name of the variable that holds the placeholder.
func (u SecretUse) Variable() string {
	if u.Env == "" {
		return u.Name
	}
	return u.Env
}

func shortOrLong(data []byte, short *string, long any) error {
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, short)
	}
	return decodeStrictly(data, long) // A decoder's strictness does not reach an UnmarshalJSON.
}

func decodeStrictly(encoded []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
