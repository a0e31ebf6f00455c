package journal

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func TestDecisionsAreSentInOrderAcrossFailuresAndRestarts(t *testing.T) {
	dir := t.TempDir()
	var added, sent []string
	add := func(j *Journal, n int) {
		for range n {
			added = append(added, strconv.Itoa(len(added)))
			j.Add(&schedulerv1.Decision{Id: added[len(added)-1]})
		}
	}
	take := func(page []*schedulerv1.Decision) error {
		require.LessOrEqual(t, len(page), maxPageDecisions)
		for _, decision := range page {
			sent = append(sent, decision.GetId())
		}
		return nil
	}
	first, err := Open(dir)
	require.NoError(t, err)
	add(first, 2*maxPageDecisions+5)
	require.ErrorIs(t, first.Send(func(page []*schedulerv1.Decision) error {
		if len(sent) > 0 {
			return errors.ErrUnsupported
		}
		return take(page)
	}), errors.ErrUnsupported)
	_, err = first.open.WriteString(`{"id": "cut sho`)
	require.NoError(t, err)
	add(first, 1)
	first.Close()

	second, err := Open(dir)
	require.NoError(t, err)
	add(second, 3)
	require.NoError(t, second.Send(take))
	add(second, 1)
	require.NoError(t, second.Send(take))
	require.Equal(t, added, sent)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "1.v2"), nil, 0o600))
	_, err = Open(dir)
	require.ErrorContains(t, err, "newer Glovebox")
}
