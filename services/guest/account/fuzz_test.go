package account

import (
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzLookup(f *testing.F) {
	fuzzseed.Add(f,
		"user|root:x:0:0::/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/sh\n|root:x:0:\nsudo:x:27:other,user\n",
		"|#user:x:1:1::/:\nuser:x:4294967295:0::home:\n|", "7:staff|\xff:x:7:7::/:\r\n|staff:x:50:\xff\nagain:x:50:\uFFFD", "1:2||")
	f.Fuzz(func(t *testing.T, input string) {
		spec, tables, _ := strings.Cut(input, "|")
		var d Database
		d.Passwd, d.Group, _ = strings.Cut(tables, "|")
		who, err := d.Lookup(spec)
		if err != nil {
			require.True(t, problem.Is(err, problem.InvalidRequest) && utf8.ValidString(err.Error()), err)
			return
		}
		require.NotContains(t, append([]uint32{who.UID}, who.Groups...), ^uint32(0), "the kernel would leave the process root")
		require.Equal(t, who.GID, who.Groups[0])
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(who.Groups))), len(who.Groups))
		require.True(t, path.IsAbs(who.Home))
		for _, name := range []string{who.Name, d.UserName(who.UID), d.GroupName(who.GID)} {
			require.True(t, name != "" && utf8.ValidString(name), "%q", name)
		}
		if user, _, _ := strings.Cut(spec, ":"); who.UID == 0 && user != "" && user != "root" && strings.Trim(user, "0") != "" {
			require.Contains(t, d.Passwd, user+":", "root by no entry")
		}
	})
}
