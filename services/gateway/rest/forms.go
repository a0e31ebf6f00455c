package rest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"
)

// checkForms checks a list whose items each have a short form, a string, and a long one, an object. It names the fault
// within the form that was meant, where the validator would say only that neither fits.
func (s *spec) checkForms(path string, items []any, forms openapi3.SchemaRefs) error {
	for i, item := range items {
		position, kind := fmt.Sprintf("%s[%d]", path, i), ""
		switch item.(type) {
		case string:
			kind = openapi3.TypeString
		case map[string]any:
			kind = openapi3.TypeObject
		}
		meant := slices.IndexFunc(forms, func(form *openapi3.SchemaRef) bool { return form.Value.Type.Is(kind) })
		if meant < 0 {
			return invalid("%s must be a string or an object", position)
		}
		if err := s.checkKeys(position+".", item, forms[meant].Value); err != nil {
			return err
		}
		if failure, bad := errors.AsType[*openapi3.SchemaError](forms[meant].Value.VisitJSON(item)); bad {
			for _, step := range failure.JSONPointer() {
				if _, err := strconv.Atoi(step); err == nil {
					position += "[" + step + "]"
				} else {
					position += "." + step
				}
			}
			return invalid("%s is not valid: %s", position, failure.Reason)
		}
	}
	return nil
}
