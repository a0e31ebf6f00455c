package settings

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestResolve(t *testing.T) {
	home := t.TempDir()
	for _, test := range []struct{ home, workdir, path, want string }{
		{home, "", "", home},
		{home, "", "a/b", home + "/a/b"},
		{home, "/app", "", "/app"},
		{home, "/app", "../../etc/", "/etc"},
		{home, "/app", "~", home},
		{home, "/app", "~/a", home + "/a"},
		{home, "/app", "~a", "/app/~a"},
		{home, "/app", "//tmp/./a", "/tmp/a"},
		{home + "/missing", "", "a", "/a"},
	} {
		resolved, err := (&Settings{Workdir: test.workdir}).Resolve(account.Account{Home: test.home}, test.path)
		require.NoError(t, err)
		assert.Equal(t, test.want, resolved, "%+v", test)
	}
	for _, path := range []string{"a\x00b", strings.Repeat("a/", 3000)} {
		_, err := new(Settings).Resolve(account.Account{Home: home}, path)
		assert.True(t, problem.Is(err, problem.InvalidRequest), "%v", err)
	}
}
