package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// maxJSONValues is far above what any schema allows, and keeps a small body from decoding into a vast one.
	maxJSONValues = 20_000
	noNULPattern  = `^[^\x00]*$`
)

// checkBody checks a JSON body, and replaces it with its canonical form, defaults included, which it also returns.
func (s *spec) checkBody(r *http.Request, operation *operation) ([]byte, error) {
	tooLarge := problem.New(problem.TooLarge,
		"the body is larger than %d bytes; upload large data as a file instead", operation.maxBodyBytes)
	if r.ContentLength > operation.maxBodyBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, operation.maxBodyBytes+1))
	if err != nil {
		return nil, invalid("the body stopped before its end; send it again")
	}
	if int64(len(data)) > operation.maxBodyBytes {
		return nil, tooLarge
	}
	if data, err = s.checkJSON("the body", data, operation.body); err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(data))
	r.Header.Set("Content-Type", "application/json")
	return data, nil
}

// checkJSON returns the canonical form of a document that fits schema. An empty one is an empty object.
func (s *spec) checkJSON(name string, data []byte, schema *openapi3.Schema) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	if !utf8.Valid(data) {
		return nil, invalid("%s is not valid UTF-8; send binary data as base64 or as a file", name)
	}
	if err := scanJSON(name, data); err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, invalid("%s is not valid JSON: %s, at byte %d", name, syntax, syntax.Offset)
		}
		return nil, invalid("%s holds a number that is out of range", name)
	}
	if err := s.checkValue(name, value, schema); err != nil {
		return nil, err
	}
	var canonical bytes.Buffer
	encoder := json.NewEncoder(&canonical)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return canonical.Bytes(), err
}

// scanJSON refuses what the decoder would take at a great cost, or would silently change.
func scanJSON(name string, data []byte) error {
	values, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			if first := escapedRune(data[i:]); utf16.IsSurrogate(first) {
				i += len(`\u0000`)
				if utf16.DecodeRune(first, escapedRune(data[i:])) == utf8.RuneError {
					return invalid(`%s holds the lone surrogate \u%x, which is no character; send binary data as base64`, name, first)
				}
			}
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			if values++; values > maxJSONValues {
				return invalid("%s holds more than %d JSON values", name, maxJSONValues)
			}
		}
	}
	return nil
}

// escapedRune returns the code of the \u escape at the start of data, or 0.
func escapedRune(data []byte) rune {
	if len(data) < len(`\u0000`) || data[0] != '\\' || data[1] != 'u' {
		return 0
	}
	code, _ := strconv.ParseUint(string(data[2:6]), 16, 16)
	return rune(code)
}

// checkValue checks value against schema, and fills in its defaults.
func (s *spec) checkValue(name string, value any, schema *openapi3.Schema) error {
	if err := s.checkKeys("", value, schema); err != nil {
		return err
	}
	err := schema.VisitJSON(value, openapi3.VisitAsRequest(), openapi3.DefaultsSet(func() {}))
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return invalid("%s is not valid", name)
	}
	path := failure.JSONPointer()
	if len(path) > 0 && schema.Type.Is(openapi3.TypeObject) {
		name = "the field " + quote(strings.Join(path, "."))
	}
	switch {
	case failure.SchemaField == "required":
		return invalid("%s is missing", name)
	case failure.SchemaField == "pattern" && failure.Schema.Pattern == noNULPattern:
		return invalid("%s must not hold a NUL character", name)
	case failure.SchemaField == "pattern" && failure.Schema.Example != nil:
		return invalid("%s is malformed; write it like %v, to match %s", name, failure.Schema.Example, failure.Schema.Pattern)
	case failure.SchemaField == "maximum": // The validator would write a large one with an exponent.
		return invalid("%s must be at most %.0f", name, *failure.Schema.Max)
	case failure.SchemaField == "nullable":
		return invalid("%s must not be null; leave it out instead", name)
	default:
		return invalid("%s is not valid: %s", name, failure.Reason)
	}
}

// checkKeys finds unknown fields and bad map keys. It comes first, since a misspelt field explains a missing one.
func (s *spec) checkKeys(path string, value any, schema *openapi3.Schema) error {
	if items, isList := value.([]any); isList && schema.Items != nil {
		return s.checkItems(strings.TrimSuffix(path, "."), items, schema.Items.Value)
	}
	object, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		property, pattern := schema.Properties[key], s.keyPatterns[schema]
		switch {
		case property != nil && object[key] == nil && property.Value.Default != nil: // The validator would fill it in.
			return invalid("the field %s must not be null; leave it out instead", quote(path+key))
		case property != nil:
			if err := s.checkKeys(path+key+".", object[key], property.Value); err != nil {
				return err
			}
		case pattern != nil && !pattern.MatchString(key):
			return invalid("the name %s in %s must match %s", quote(key), quote(strings.TrimSuffix(path, ".")), pattern)
		case pattern == nil && schema.Type.Is(openapi3.TypeObject):
			return invalid("unknown field %s; %s", quote(path+key), choices(slices.Sorted(maps.Keys(schema.Properties))))
		}
	}
	return nil
}

func (s *spec) checkItems(path string, items []any, schema *openapi3.Schema) error {
	if len(schema.OneOf) > 0 {
		return s.checkForms(path, items, schema.OneOf)
	}
	for i, item := range items {
		if err := s.checkKeys(path+"["+strconv.Itoa(i)+"].", item, schema); err != nil {
			return err
		}
	}
	return nil
}
