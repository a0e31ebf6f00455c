package csvline

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

func FuzzOf(f *testing.F) {
	fuzzseed.Add(f, `plain|=1+1|a;@b|"quoted", too|{"json":1}`, "-1|\t=x|line\n+break|é\xff|", "a\r=b|;;")
	f.Fuzz(func(t *testing.T, row string) {
		cells := strings.Split(row, "|")
		lines, err := csv.NewReader(strings.NewReader(Of(cells...))).ReadAll()
		require.NoError(t, err)
		require.Len(t, lines, 1)
		require.Len(t, lines[0], len(cells))
		plain := strings.NewReplacer("'", "", "\r", "") // The reader drops a return before a line feed.
		for i, cell := range lines[0] {
			require.Equal(t, plain.Replace(string([]rune(cells[i]))), plain.Replace(cell))
			for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ';' || r == '\n' || r == '\r' }) {
				require.NotContains(t, "=+-@\t \"", part[:1], "it could begin a formula")
			}
		}
	})
}
