package rest

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// checkParameters checks a request's path, query and headers, and leaves the query in one spelling, with its defaults.
func (s *spec) checkParameters(r *http.Request, operation *operation) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return invalid("the query is malformed (%s); percent-encode its values", err)
	}
	var known []string
	for _, reference := range operation.parameters {
		switch parameter := reference.Value; parameter.In {
		case openapi3.ParameterInPath:
			err = s.checkSegment(parameter, chi.URLParam(r, parameter.Name))
		case openapi3.ParameterInHeader:
			err = s.checkParameter(parameter, r.Header.Values(parameter.Name))
		case openapi3.ParameterInQuery:
			known = append(known, parameter.Name)
			if fallback := parameter.Schema.Value.Default; fallback != nil && !query.Has(parameter.Name) {
				query.Set(parameter.Name, fmt.Sprint(fallback))
			}
			err = s.checkParameter(parameter, query[parameter.Name])
			if truth, isTruth := typed(query.Get(parameter.Name), parameter.Schema.Value).(bool); isTruth {
				query.Set(parameter.Name, strconv.FormatBool(truth))
			}
		}
		if err != nil {
			return err
		}
	}
	for name := range query {
		if !operation.openQuery && operation.parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return invalid("unknown query parameter %s; %s", quote(name), choices(known))
		}
	}
	r.URL.RawQuery = query.Encode()
	return nil
}

// checkSegment refuses a part of a path that nothing could be called. It is an id, unless it is a number or has a
// pattern of its own.
func (s *spec) checkSegment(parameter *openapi3.Parameter, text string) error {
	schema := parameter.Schema.Value
	if schema.Type.Is(openapi3.TypeInteger) {
		return s.checkParameter(parameter, []string{text})
	}
	if schema.Pattern != "" && schema.Pattern != s.schemas["ID"].Value.Pattern {
		if schema.VisitJSON(text) != nil {
			return problem.New(problem.NotFound, "there is no %s %s; a name must match %s", parameter.Name, quote(text), schema.Pattern)
		}
	} else if !ids.Valid(text) {
		return problem.New(problem.NotFound, "there is no %s %s; an id has only lower-case letters and digits",
			parameter.Name, quote(text))
	}
	return nil
}

func (s *spec) checkParameter(parameter *openapi3.Parameter, texts []string) error {
	name, schema := fmt.Sprintf("the %s parameter %s", parameter.In, parameter.Name), parameter.Schema.Value
	if len(texts) == 0 {
		if parameter.Required {
			return invalid("%s is missing", name)
		}
		return nil
	}
	values := make([]any, len(texts))
	for i, text := range texts {
		if !utf8.ValidString(text) && parameter.Extensions["x-raw-bytes"] == nil {
			return invalid("%s is not valid UTF-8", name)
		}
		values[i] = typed(text, schema)
	}
	if schema.Type.Is(openapi3.TypeArray) {
		return s.checkValue(name, values, schema)
	}
	if len(values) > 1 {
		return invalid("%s is given %d times; give it once", name, len(values))
	}
	return s.checkValue(name, values[0], schema)
}

// typed returns text as the type that schema wants. Text of another type stays text, for the schema to refuse.
func typed(text string, schema *openapi3.Schema) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && schema.Type.Is(openapi3.TypeInteger) {
		return float64(number)
	}
	if truth, err := strconv.ParseBool(text); err == nil && schema.Type.Is(openapi3.TypeBoolean) {
		return truth
	}
	return text
}

func choices(names []string) string {
	if len(names) == 0 {
		return "this takes none"
	}
	return "this takes " + strings.Join(names, ", ")
}
