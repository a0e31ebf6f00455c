package versioned

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAKnownVersionIsDecoded(t *testing.T) {
	for encoded, want := range map[string]string{
		`{"version":1,"count":7}`:  "",
		`{"version":2,"count":7}`:  "",
		`{"count":[],"version":3}`: "format 3, which needs a newer Glovebox",
		`{"version":2,"count":[]}`: "damaged",
		`{"count":7}`:              "no version",
		`null`:                     "no version",
		`{"version":3`:             "damaged",
	} {
		var file struct{ Count int }
		if err := Decode([]byte(encoded), 2, &file); want == "" {
			require.NoError(t, err)
			require.Equal(t, 7, file.Count)
		} else {
			require.ErrorContains(t, err, want)
			require.Equal(t, strings.Contains(want, "newer"), IsNewer(err), encoded)
		}
	}
}
