package glovebox

import "encoding/json"

// NetworkRule is a host, and optionally the HTTP requests to it that the rule is narrowed to.
type NetworkRule struct {
	// Host is a name, *.example.com, an address, a CIDR or *, each with an optional :port.
	Host    string   `json:"host"`
	Methods []string `json:"methods,omitzero"`
	Paths   []string `json:"paths,omitzero"`
}

// Hosts returns a rule for each host.
func Hosts(hosts ...string) []NetworkRule {
	rules := make([]NetworkRule, len(hosts))
	for i, host := range hosts {
		rules[i].Host = host
	}
	return rules
}

// MarshalJSON writes the short form where that says it all.
func (r NetworkRule) MarshalJSON() ([]byte, error) {
	if r.Methods == nil && r.Paths == nil {
		return json.Marshal(r.Host)
	}
	type long NetworkRule
	return json.Marshal(long(r))
}

// UnmarshalJSON reads either form.
func (r *NetworkRule) UnmarshalJSON(data []byte) error {
	type long NetworkRule
	if *r = (NetworkRule{}); json.Unmarshal(data, &r.Host) == nil {
		return nil
	}
	return json.Unmarshal(data, (*long)(r))
}

// SecretUse lets a sandbox's requests carry a secret.
type SecretUse struct {
	Name string `json:"name"`
	// Env is the variable that holds the secret's placeholder. The default is Name.
	Env string `json:"env,omitzero"`
}

// MarshalJSON writes the short form where that says it all.
func (u SecretUse) MarshalJSON() ([]byte, error) {
	if u.Env == "" {
		return json.Marshal(u.Name)
	}
	type long SecretUse
	return json.Marshal(long(u))
}

// UnmarshalJSON reads either form.
func (u *SecretUse) UnmarshalJSON(data []byte) error {
	type long SecretUse
	if *u = (SecretUse{}); json.Unmarshal(data, &u.Name) == nil {
		return nil
	}
	return json.Unmarshal(data, (*long)(u))
}
