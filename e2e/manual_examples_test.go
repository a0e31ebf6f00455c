package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

var (
	// forAHost matches an example that installs, starts or sets up something, and so cannot be run by a tenant.
	forAHost = regexp.MustCompile(`(?m)(^|[\s/(])(make|sudo|gloveboxd|kubectl|helm|systemctl|apt-get|docker compose|pip install|sha256sum) ` +
		`|^ *(scripts|deploy)/|^source \.env|^(export )?[A-Z_]+=\S+\s*(#.*)?$|^export GLOVEBOX_|"runtime": "kata"`)
	// aFile matches an example that is a file's contents, under its name.
	aFile = regexp.MustCompile(`^# (\S*\.\w+)\n`)
)

// lessons has, for each page, what its reader is taken to have already, and what the examples must print.
var lessons = map[string]struct {
	given string
	shows []string
}{
	"README.md":           {shows: []string{"42\n", `"stdout":"42\n"`, `"rolled_back":true`}},
	"docs/api.md":         {shows: []string{`"stdout":"42\n"`, `"exit_code":0`}},
	"docs/approvals.md":   {shows: []string{`"state":"granted"`}},
	"docs/audit.md":       {given: `api /sandboxes/$id/exec -d '{"command": "true"}'`, shows: []string{`"action":"command.exec"`}},
	"docs/cli.md":         {given: givenPackages, shows: []string{"8\n"}},
	"docs/code.md":        {shows: []string{`"stdout":"hi\n"`, `"text":"42"`}},
	"docs/dockerfiles.md": {shows: []string{`"state":"succeeded"`}},
	"docs/e2b.md":         {shows: []string{"Linux"}},
	"docs/filesystem.md":  {shows: []string{`"read_only_root":true`}},
	"docs/fleet.md":       {shows: []string{`"token":`}},
	"docs/identity.md":    {shows: []string{`"role":"owner"`}},
	"docs/network.md":     {shows: []string{`"/v1/repos/*"`}},
	"docs/policy.md":      {given: givenPackages + "\n" + givenSecret, shows: []string{`"name":"careful"`}},
	"docs/pools.md":       {shows: []string{`"minimum":4`}},
	"docs/quotas.md":      {shows: []string{`"name":"research"`}},
	"docs/secrets.md":     {shows: []string{`"secrets":["API_TOKEN"]`}},
	"docs/services.md":    {shows: []string{"Directory listing for /"}},
	"docs/templates.md":   {shows: []string{`"version":3`, `"template":"app"`}},
	"docs/volumes.md":     {shows: []string{"2 /mnt/data/corpus/train.jsonl", " UTC "}},
	"docs/webhooks.md":    {shows: []string{`"secret":"whsec_`}},
}

const (
	givenPackages = `api /profiles -d '{"name": "packages", "policy": {}}'`
	givenSecret   = `api /secrets -d '{"name": "API_TOKEN", "hosts": ["api.example.com"], "value": "the real value"}'`
)

// The SDKs' own tests run their READMEs, and the programs of the front page.
func TestTheManualsExamplesRun(t *testing.T) {
	for _, page := range manual(t) {
		examples := slices.DeleteFunc(page.examples(), func(e example) bool {
			runnable := e.language == "sh" && !forAHost.MatchString(withoutComments(e.text)) || e.language == "python" && page.name != "README.md"
			return strings.HasPrefix(page.name, "sdk/") || !runnable || aFile.MatchString(e.text)
		})
		lesson, known := lessons[page.name]
		if len(examples) == 0 && !known {
			continue
		}
		t.Run(filepath.Base(page.name), func(t *testing.T) {
			require.True(t, known, "say in lessons what the examples of this page print")
			reader := newReader(t, page)
			reader.run(t, example{"sh", lesson.given})
			var printed string
			for _, example := range examples {
				printed += reader.run(t, example)
			}
			assert.NotContains(t, printed, `"state":"failed"`)
			for _, expected := range lesson.shows {
				assert.Contains(t, printed, expected)
			}
		})
	}
}

func withoutComments(script string) string {
	return regexp.MustCompile(`(?m)(^| +)#.*`).ReplaceAllString(script, "")
}

// reader follows one page as a new tenant, in a folder with the files that examples name.
type reader struct {
	*cliUser
	functions string
	standIns  *strings.Replacer
}

func newReader(t *testing.T, page page) *reader {
	stack := harness.Shared(t)
	for _, collection := range []string{"pools", "profiles", "join-tokens", "users"} {
		deleteNewcomers(t, stack.Admin, "/v1/admin/"+collection)
	}
	if page.name == "docs/code.md" {
		stack.UnpackCode(t, "gvisor")
	}
	user := cliUserOf(t, stack, stack.NewTenant(t))
	tenant := "/v1/admin/tenants/" + user.tenant.TenantID
	t.Cleanup(func() { stack.Admin.Call(t, http.MethodDelete, tenant, nil).Expect(t, http.StatusAccepted) })
	stack.Admin.Call(t, http.MethodPut, tenant+"/ceiling", harness.Object{"network": harness.Object{"allow": []string{"*"}}}).Expect(t, http.StatusOK)
	var approver struct{ Key string }
	stack.Admin.Call(t, http.MethodPost, tenant+"/keys", harness.Object{"name": "approver"}).Expect(t, http.StatusCreated).Decode(t, &approver)

	root, err := filepath.Abs("..")
	require.NoError(t, err)
	curl, err := exec.LookPath("curl")
	require.NoError(t, err)
	tools := filepath.Join(user.dir, ".tools")
	files := map[string]string{
		".glovebox/env": fmt.Sprintf("export E2B_API_URL=%[1]s E2B_SANDBOX_URL=%[1]s E2B_VOLUME_API_URL=%[1]s E2B_API_KEY=e2b_%s\n",
			stack.URL, strings.TrimPrefix(user.tenant.Key, "gb_")),
		"data.csv": "b,2\na,1\n", "token.txt": "the real value", "corpus/train.jsonl": "{}\n{}\n", "result/.keep": "",
		"project/Dockerfile":  "FROM scratch\nARG VERSION\nCOPY test_sum.py /\n",
		"project/test_sum.py": "import unittest\nclass Sum(unittest.TestCase):\n    def test(self): self.assertEqual(1 + 1, 2)\n",
		".tools/image.tar":    string(imageLayout(t, nil, imageTar(t, imageFile("saved", "")))),
		// Every connection goes to the stack, and a refusal counts even in a pipeline or in the background.
		".tools/curl": fmt.Sprintf("#!/bin/sh\n%s --connect-to ::%s --fail-with-body \"$@\" || echo \"$*\" >>%s/refused\n",
			curl, strings.TrimPrefix(stack.URL, "http://"), tools),
		".tools/docker": "#!/bin/sh\ncat " + tools + "/image.tar\n",
		".tools/python": "#!/bin/sh\nexec " + root + "/.tools/python/e2b/bin/python -B \"$@\"\n",
	}
	for _, example := range page.examples() {
		if name := aFile.FindStringSubmatch(example.text); name != nil {
			files[name[1]] = example.text
		}
	}
	for name, contents := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(user.dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(user.dir, name), []byte(contents), 0o755))
	}
	user.env = append(user.env, "PATH="+tools+":"+filepath.Dir(user.program)+":"+os.Getenv("PATH"), "no_proxy=*",
		"sdk="+root+"/sdk/python/src", "sdk_python="+root+"/.tools/python/sdk/bin/python",
		"tenant="+user.tenant.TenantID, "approvers_key="+approver.Key)
	if strings.Contains(page.text, "$id") {
		user.env = append(user.env, "id="+user.tenant.Create(t, harness.Object{}).ID)
	}

	receiver := harness.ServeHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	return &reader{cliUser: user, functions: exampleIn(t, "docs/api.md", "sh", "admin()"), standIns: strings.NewReplacer(
		"registry.example.com/team/app:1.0", serveImage(t, imageTar(t, imageFile("pulled", ""))),
		"glovebox shell $id", `echo exit | script --quiet --return --command "glovebox shell $id" /dev/null`,
		"https://example.com/hooks", receiver.URL(harness.OpenAddress))}
}

// run returns what an example prints.
func (r *reader) run(t *testing.T, e example) string {
	t.Helper()
	script := r.standIns.Replace(e.text)
	if e.language == "python" {
		script = "PYTHONPATH=$sdk $sdk_python -B - <<'END'\n" + script + "END"
	}
	printed := r.shell(t, "set -o pipefail\n"+r.functions+script+"\nwait")
	refused, _ := os.ReadFile(filepath.Join(r.dir, ".tools/refused")) // There is none if all went well.
	require.Empty(t, string(refused), printed)
	return printed
}

// deleteNewcomers deletes, at the test's end, what has been added to a collection that all tenants share.
func deleteNewcomers(t *testing.T, admin *harness.Client, collection string) {
	type item struct{ ID string }
	list := func() []item {
		var page struct{ Items []item }
		admin.Call(t, http.MethodGet, collection+"?limit=1000", nil).Expect(t, http.StatusOK).Decode(t, &page)
		return page.Items
	}
	before := list()
	t.Cleanup(func() {
		for _, item := range list() {
			if !slices.Contains(before, item) {
				assert.NoError(t, admin.JSON(context.Background(), http.MethodDelete, collection+"/"+item.ID, nil, nil))
			}
		}
	})
}
