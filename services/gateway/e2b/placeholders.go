package e2b

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var placeholder = regexp.MustCompile(`\$\{e2b\.(secrets|identity\.tokens)\.([^{}]*)\}`)

// secretBehind returns the secret that a placeholder stands for.
func (c *call) secretBehind(text string) (row db.ListE2BSecretsRow, err error) {
	parts := placeholder.FindStringSubmatch(text)
	if parts[1] != "secrets" {
		return row, unsupported("workload identity tokens (iam)")
	} else if err := c.Who.Require(auth.SecretsUse); err != nil {
		return row, err
	}
	row, err = c.findSecret(parts[2])
	if problem.Is(err, problem.NotFound) || row.Alias != nil && *row.Alias != parts[2] {
		return row, invalid("%.200s stands for no secret; create the secret first, and use its placeholder", text)
	}
	return row, err
}

// translatePlaceholders returns a header's value as a native rule holds it.
func (c *call) translatePlaceholders(value string) (translated string, failure error) {
	if strings.Contains(value, strings.TrimSuffix(policy.SecretReference(""), "}")) {
		return "", invalid("a header names a secret in the native API's form; write ${e2b.secrets.NAME}")
	}
	translated = placeholder.ReplaceAllStringFunc(value, func(text string) string {
		row, err := c.secretBehind(text)
		failure = cmp.Or(failure, err)
		return policy.SecretReference(row.NativeName)
	})
	return translated, failure
}

// addEnvironment turns a variable that holds a placeholder into the use of that secret.
func (c *call) addEnvironment(body object, variables map[string]string, templateID string, rules policy.Network) error {
	env := map[string]string{"E2B_SANDBOX": "true", "E2B_TEMPLATE_ID": templateID}
	var uses []policy.SecretUse
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if found := placeholder.FindString(value); found == "" {
			env[name] = value
			continue
		} else if found != value {
			return unsupported("a placeholder that is only a part of a variable, as in %.100q", name)
		}
		row, err := c.secretBehind(value)
		if err != nil {
			return err
		}
		sends := func(rule policy.HeaderRule) bool { return slices.Contains(rule.Secrets(), row.NativeName) }
		if len(row.Hosts) == 0 && !slices.ContainsFunc(rules.Headers, sends) {
			return invalid("the variable %.100q holds the secret %s, which could be sent nowhere; "+
				"also name it in network.rules, for the hosts that may get it", name, row.Name)
		}
		uses = append(uses, policy.SecretUse{Name: row.NativeName, Env: name})
	}
	if body["env"] = env; uses != nil {
		body["secrets"] = uses
	}
	return nil
}
