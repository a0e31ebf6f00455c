package compatibility

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const currentSpec, specFile = "openapi/openapi.yaml", "openapi.yaml"

type breakage struct{ ID, Operation, Path, Text string }

// breakages returns what oasdiff holds against a revision, its warnings included. severities.txt has the changes that the
// promise judges otherwise than oasdiff does.
func breakages(t *testing.T, base, revision string) (found []breakage) {
	command := exec.Command(filepath.Join(root, ".tools/oasdiff"), "breaking", base, revision, "--format", "json", "--severity-levels", "severities.txt")
	command.Stderr = t.Output()
	report, err := command.Output()
	require.NoError(t, err, "`make test` installs oasdiff")
	require.NoError(t, json.Unmarshal(report, &found), "%s", report)
	return found
}

func TestTheAPIBreaksNoProgram(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		assert.Empty(t, breakages(t, path.Join(root, release, specFile), path.Join(root, currentSpec)))
	})
}

// revise returns the breakages of today's spec with a change.
func revise(t *testing.T, change func(spec *openapi3.T, schema func(name string) *openapi3.Schema)) []breakage {
	spec, err := openapi3.NewLoader().LoadFromFile(path.Join(root, currentSpec))
	require.NoError(t, err)
	change(spec, func(name string) *openapi3.Schema { return spec.Components.Schemas[name].Value })
	encoded, err := json.Marshal(spec)
	require.NoError(t, err)
	revision := filepath.Join(t.TempDir(), "openapi.json")
	require.NoError(t, os.WriteFile(revision, encoded, 0o600))
	return breakages(t, path.Join(root, currentSpec), revision)
}

func TestTheCheckCatchesWhatBreaks(t *testing.T) {
	var found []string
	for _, each := range revise(t, func(spec *openapi3.T, schema func(string) *openapi3.Schema) {
		spec.Paths.Delete("/v1/quota")
		delete(schema("ExecResult").Properties, "changes")
		delete(schema("ExecRequest").Properties, "cwd")
		schema("CreateSandboxRequest").Required = []string{"template"}
		schema("StartProcessRequest").WithProperty("novel", openapi3.NewStringSchema()).Required = []string{"novel"}
		schema("CreateTerminalRequest").Properties["cols"].Value.WithMax(80)
	}) {
		found = append(found, each.Path+" "+each.ID)
	}
	assert.ElementsMatch(t, []string{
		"/v1/quota api-path-removed-without-deprecation",
		"/v1/sandboxes/{sandbox}/exec response-optional-property-removed",
		"/v1/sandboxes/{sandbox}/exec request-property-removed",
		"/v1/sandboxes request-property-became-required",
		"/v1/sandboxes/{sandbox}/processes new-required-request-property",
		"/v1/sandboxes/{sandbox}/terminals request-property-max-decreased",
	}, found)
}

func TestTheCheckPassesAdditions(t *testing.T) {
	assert.Empty(t, revise(t, func(spec *openapi3.T, schema func(string) *openapi3.Schema) {
		spec.Paths.Set("/v1/novel", &openapi3.PathItem{Get: &openapi3.Operation{Responses: openapi3.NewResponses()}})
		schema("ExecRequest").WithProperty("novel", openapi3.NewStringSchema())
		schema("ExecResult").WithProperty("novel", openapi3.NewStringSchema())
		schema("Runtime").Enum = append(schema("Runtime").Enum, "novel")
	}))
}
