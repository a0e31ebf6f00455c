package rest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/glovebox/glovebox/openapi"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const defaultMaxBodyBytes = 1 << 20

// spec is the OpenAPI document, arranged for checking requests.
type spec struct {
	document map[string]any
	schemas  openapi3.Schemas
	// operations are keyed by method and route, such as "GET /v1/sandboxes/{sandbox}".
	operations map[string]*operation
	// keyPatterns hold x-key-pattern, since OpenAPI 3.0 cannot bound the keys of a map.
	keyPatterns map[*openapi3.Schema]*regexp.Regexp
}

type operation struct {
	id string
	// scope is empty if the operation needs no key.
	scope      auth.Scope
	parameters openapi3.Parameters
	// holdsSecret means that neither the request nor its answer may be stored.
	holdsSecret bool
	// openQuery means that another party writes the query, so an unknown parameter is no error.
	openQuery bool
	// body is nil unless the operation takes JSON.
	body         *openapi3.Schema
	maxBodyBytes int64
	// audit is nil if the operation is never recorded.
	audit *auditRule
}

func loadSpec() (*spec, error) {
	document, err := openapi3.NewLoader().LoadFromData(openapi.YAML)
	if err != nil {
		return nil, err
	}
	loaded := &spec{
		schemas:     document.Components.Schemas,
		operations:  map[string]*operation{},
		keyPatterns: map[*openapi3.Schema]*regexp.Regexp{},
	}
	for route, item := range document.Paths.Map() {
		for method, described := range item.Operations() {
			made, err := newOperation(item, described)
			if err != nil {
				return nil, err
			}
			if made.audit, err = newAuditRule(method, described, made); err != nil {
				return nil, fmt.Errorf("%s cannot be audited: %w", made.id, err)
			}
			loaded.operations[method+" "+route] = made
		}
	}
	for _, schema := range loaded.schemas {
		if pattern, found := schema.Value.Extensions["x-key-pattern"].(string); found {
			if loaded.keyPatterns[schema.Value], err = regexp.Compile(pattern); err != nil {
				return nil, err
			}
		}
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return loaded, json.Unmarshal(encoded, &loaded.document)
}

func newOperation(item *openapi3.PathItem, described *openapi3.Operation) (*operation, error) {
	scope, _ := described.Extensions["x-scope"].(string)
	if public := described.Security != nil && len(*described.Security) == 0; public != (scope == "") {
		return nil, fmt.Errorf("%s needs either x-scope or an empty security list", described.OperationID)
	}
	made := &operation{
		id:           described.OperationID,
		scope:        auth.Scope(scope),
		parameters:   slices.Concat(item.Parameters, described.Parameters),
		maxBodyBytes: defaultMaxBodyBytes,
		holdsSecret:  described.Extensions["x-holds-secret"] == true,
		openQuery:    described.Extensions["x-open-query"] == true,
	}
	if limit, found := described.Extensions["x-max-body-bytes"].(float64); found {
		made.maxBodyBytes = int64(limit)
	}
	if described.RequestBody != nil {
		if content := described.RequestBody.Value.Content["application/json"]; content != nil {
			made.body = content.Schema.Value
		}
	}
	return made, nil
}
