package version

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryPartHasTheSameVersion(t *testing.T) {
	for file, line := range map[string]string{
		"openapi/openapi.yaml":                "  version: %s",
		"sdk/python/src/glovebox/__init__.py": "__version__ = %q",
		"deploy/helm/glovebox/Chart.yaml":     "version: %s",
	} {
		text, err := os.ReadFile("../../../" + file)
		require.NoError(t, err)
		assert.True(t, strings.Contains(string(text), "\n"+fmt.Sprintf(line, Release)+"\n"), "%s is not at %s", file, Release)
	}
}
