package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

var (
	actionPattern = regexp.MustCompile(`^[a-z_]+\.[a-z_]+$`)
	// unrecordable matches the names of fields that hold secrets or a sandbox's data.
	unrecordable = regexp.MustCompile(`^(env|stdin|stdout|stderr|data|code|url)$|(password|secret|key|token)$`)
)

// auditRule is an operation's x-audit. Nothing of a request is recorded but its path's ids and what the rule names.
type auditRule struct {
	Action string `json:"action"`
	// Request names query parameters and fields of the body, and Answer fields of the answer, as gjson paths.
	Request []string `json:"request"`
	Answer  []string `json:"answer"`
	// Creates names the kind of object whose id the answer holds.
	Creates string `json:"creates"`
	// Read marks a plain read, which is recorded only at its end.
	Read bool `json:"read"`

	// streams means that the answer is not held back, and transfers that it, or the request, is a sandbox's bytes.
	streams, transfers bool
}

// newAuditRule returns nil for "x-audit: none", which only a GET that needs no key may say.
func newAuditRule(method string, described *openapi3.Operation, made *operation) (*auditRule, error) {
	declared := described.Extensions["x-audit"]
	if declared == "none" && method == http.MethodGet && made.scope == "" {
		return nil, nil
	}
	encoded, err := json.Marshal(declared)
	if err != nil {
		return nil, err
	}
	rule := &auditRule{}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if decoder.Decode(rule) != nil || !actionPattern.MatchString(rule.Action) {
		return nil, errors.New("it needs x-audit: {action: noun.verb}, optionally with request, answer, creates and read")
	}

	var answer *openapi3.Schema
	for status, response := range described.Responses.Map() {
		rule.streams = rule.streams || status == "101"
		for kind, content := range response.Value.Content {
			switch {
			case !strings.HasPrefix(status, "2"):
			case kind == "application/json":
				answer = content.Schema.Value
			default:
				rule.streams, rule.transfers = true, rule.transfers || kind != "application/x-ndjson"
			}
		}
	}
	rule.transfers = rule.transfers || (described.RequestBody != nil && made.body == nil)
	if rule.Read && (method != http.MethodGet || rule.streams && !strings.HasSuffix(rule.Action, ".follow")) {
		return nil, errors.New("only a plain read may say read: true")
	}
	for _, name := range rule.Request {
		if made.parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil && !hasField(made.body, name) {
			return nil, fmt.Errorf("its request has no %s", name)
		}
	}
	for _, name := range rule.Answer {
		if !hasField(answer, name) {
			return nil, fmt.Errorf("its answer has no %s", name)
		}
	}
	if rule.Creates != "" && !hasField(answer, "id") {
		return nil, errors.New("its answer has no id")
	}
	// A cell's code is recorded as a command's text is. Any other code is a credential.
	isSecret := func(name string) bool {
		return unrecordable.MatchString(name) && (name != "code" || rule.Action != "code.run")
	}
	if slices.ContainsFunc(slices.Concat(rule.Request, rule.Answer), isSecret) {
		return nil, errors.New("it would record a secret or a sandbox's data")
	}
	return rule, nil
}

func hasField(schema *openapi3.Schema, path string) bool {
	return schema != nil && schema.Properties[detailName(path)] != nil
}

// detailName returns the field in which a path begins.
func detailName(path string) string {
	name, _, _ := strings.Cut(path, ".")
	return name
}
