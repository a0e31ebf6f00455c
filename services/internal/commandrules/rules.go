// Package commandrules decides whether a command may run, by the simple commands that its text holds.
//
// It guards against accidents and is no security boundary: it sees neither a script in a file nor what a program goes
// on to do. Where the text alone does not show whether a rule matches, the rule counts as asking.
package commandrules

import (
	"fmt"
	"slices"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// MaxRules bounds each list of a Rules that is validated.
const MaxRules = 256

// Action is what becomes of a command.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

func (a Action) strictness() int { return slices.Index([]Action{Ask, Deny}, a) + 1 }

// Rules are tried on each simple command in the order deny, ask, allow. The strictest result holds for the whole.
type Rules struct {
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Default is for a simple command that no rule matches. Empty means Allow.
	Default Action `json:"default,omitempty"`
}

// IsZero reports whether nothing is set.
func (r Rules) IsZero() bool { return len(r.Allow)+len(r.Ask)+len(r.Deny) == 0 && r.Default == "" }

func (r Rules) of(action Action) []string {
	return map[Action][]string{Allow: r.Allow, Ask: r.Ask, Deny: r.Deny}[action]
}

// Validate refuses the first bad rule with its position below path, such as "commands", and the reason.
func (r Rules) Validate(path string) error {
	for _, action := range []Action{Deny, Ask, Allow} {
		if count := len(r.of(action)); count > MaxRules {
			return problem.New(problem.InvalidRequest, "%s.%s has %d rules; give at most %d", path, action, count, MaxRules)
		}
	}
	if _, err := Compile(r); err != nil {
		return problem.New(problem.InvalidRequest, "%s.%s", path, err)
	}
	return nil
}

// Merge returns the rules of all, with the strictest default.
func Merge(all ...Rules) (merged Rules) {
	join := func(action Action) (list []string) {
		seen := map[string]bool{}
		for _, r := range all {
			for _, text := range r.of(action) {
				if !seen[text] {
					seen[text], list = true, append(list, text)
				}
			}
		}
		return list
	}
	merged = Rules{Allow: join(Allow), Ask: join(Ask), Deny: join(Deny)}
	for _, r := range all {
		if merged.Default == "" || r.Default.strictness() > merged.Default.strictness() {
			merged.Default = r.Default
		}
	}
	return merged
}

// Set is compiled Rules. A nil one allows everything.
type Set struct {
	rules    map[Action][]rule
	fallback Action
}

// Compile returns nil for rules that allow everything, so that no command is parsed for them.
func Compile(r Rules) (*Set, error) {
	set := &Set{rules: map[Action][]rule{}, fallback: r.Default}
	if r.Default == "" {
		set.fallback = Allow
	} else if r.Default != Allow && r.Default.strictness() == 0 {
		return nil, fmt.Errorf("default is %q; give allow, ask or deny", r.Default)
	}
	for _, action := range []Action{Deny, Ask, Allow} {
		for i, text := range r.of(action) {
			parsed, err := parseRules(text, action)
			if err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", action, i, err)
			}
			set.rules[action] = append(set.rules[action], parsed...)
		}
	}
	if len(r.Deny)+len(r.Ask) == 0 && set.fallback == Allow {
		return nil, nil
	}
	return set, nil
}

// Verdict is the decision on a command.
type Verdict struct {
	Action Action
	// Rule is the text of the deciding rule. It is empty if the default decided, or the command could not be read.
	Rule string
	// Reason is a clause that names the rule, for whoever ran the command. It is empty if that is allowed.
	Reason string
}

// Forbidden reports whether a deny rule matched, as opposed to none at all.
func (v Verdict) Forbidden() bool { return v.Action == Deny && v.Rule != "" }

func (v Verdict) weight() int {
	if v.Rule != "" {
		return 2*v.Action.strictness() + 1
	}
	return 2 * v.Action.strictness()
}

// Decide judges a command.
func (s *Set) Decide(script *Script) Verdict {
	verdict := Verdict{Action: Allow}
	if s == nil {
		return verdict
	}
	script.read()
	if script.unknown != "" {
		verdict = Verdict{Action: Ask, Reason: script.unknown + ", so the rules cannot be checked"}
		if s.fallback == Deny {
			verdict.Action = Deny
		}
	}
	for i := 0; i < len(script.calls) && !verdict.Forbidden(); i++ {
		if next := s.decide(&script.calls[i]); next.weight() > verdict.weight() {
			verdict = next
		}
	}
	return verdict
}

func (s *Set) decide(c *call) Verdict {
	verdict := Verdict{Action: Allow}
	for _, action := range []Action{Deny, Ask} {
		for _, r := range s.rules[action] {
			switch match := r.catches(c); {
			case match == surely:
				return Verdict{action, r.text, fmt.Sprintf("%s matches the %s rule %s", c, action, r)}
			case match == maybe && verdict.Rule == "":
				verdict = Verdict{Ask, r.text, fmt.Sprintf("%s is not known in full before it runs, and may match the %s rule %s", c, action, r)}
			}
		}
	}
	if s.fallback.strictness() <= verdict.Action.strictness() || c.program.text == redirection ||
		slices.ContainsFunc(s.rules[Allow], func(r rule) bool { return r.permits(c) }) {
		return verdict
	}
	return Verdict{Action: s.fallback, Reason: fmt.Sprintf("%s matches no allow rule, and the default is %s", c, s.fallback)}
}
