package journal

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// FuzzPage follows whatever a crash has left on a page with a decision, which must arrive.
func FuzzPage(f *testing.F) {
	fuzzseed.Add(f, "\n{\"id\":\"a\",\"kind\":\"KIND_BLOCKED\",\"port\":443,\"time\":\"2026-01-01T00:00:00Z\"}\n\n{\"id\":\"cut", "\x00\x00\x00")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, damage string) {
		j, err := Open(dir)
		require.NoError(t, err)
		defer j.Close()
		j.Add(&schedulerv1.Decision{Id: "before"})
		_, err = j.open.WriteString(damage)
		require.NoError(t, err)
		j.Add(&schedulerv1.Decision{Id: "after"})
		var sent []*schedulerv1.Decision
		require.NoError(t, j.Send(func(page []*schedulerv1.Decision) error {
			sent = page
			_, err := proto.Marshal(&schedulerv1.ReportDecisionsRequest{Decisions: page})
			return err
		}))
		require.Equal(t, []string{"before", "after"}, []string{sent[0].GetId(), sent[len(sent)-1].GetId()})
	})
}
