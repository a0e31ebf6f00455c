package rest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/openapi"
)

func TestNoRouteCanForgetItsAuditRule(t *testing.T) {
	const rule = "x-audit: {action: process.stdin, request: [close]}"
	original := openapi.YAML
	defer func() { openapi.YAML = original }()
	require.Contains(t, string(original), rule)
	for wrong, complaint := range map[string]string{
		"":                                   "it needs x-audit",
		"x-audit: none":                      "it needs x-audit",
		"x-audit: {action: a.b, read: true}": "only a plain read",
		"x-audit: {action: a.b, request: [data]}":    "would record a secret",
		"x-audit: {action: a.b, request: [missing]}": "has no missing",
	} {
		openapi.YAML = bytes.Replace(original, []byte(rule), []byte(wrong), 1)
		_, err := loadSpec()
		assert.ErrorContains(t, err, complaint)
	}
}
