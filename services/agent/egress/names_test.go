package egress

import (
	"fmt"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTableOfNamesIsBoundedAndUnambiguous(t *testing.T) {
	dir := t.TempDir()
	table, latest, moved := newNameTable(dir), map[string]netip.Addr{}, 0
	for i := range 3 * maxNames {
		name := fmt.Sprintf("n%d.example.com", i)
		address := table.addressOf(name)
		require.True(t, standIns.Contains(address))
		if i >= 2*maxNames {
			latest[name] = address
		}
		if address != standIn(name, 0) {
			moved++
		}
	}
	require.NotZero(t, moved, "some names collide")
	require.Len(t, table.addresses, maxNames)
	file, err := os.Stat(table.path)
	require.NoError(t, err)
	require.Less(t, file.Size(), int64(2*maxNames*40))
	reopened := newNameTable(dir)
	for name, address := range latest {
		require.Equal(t, name, reopened.nameAt(address))
	}
}
