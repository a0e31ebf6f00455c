package policy

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzChange(f *testing.F) {
	fuzzseed.Add(f,
		[]byte(`{"network":{"allow":["Example.com:443",{"host":"*.example.org","methods":["get"],"paths":["/a/*"]}],"deny":["192.0.2.0/24"],"max_connections":5}}`),
		[]byte(`{"secrets":["TOKEN",{"name":"TOKEN","env":"OTHER"}],"network":{"headers":[{"host":"example.com","set":{"x-key":"${secrets.TOKEN}"}}]}}`),
		[]byte(`{"profiles":["strict"],"filesystem":{"read_only_root":true,"writable":["/tmp/"]},"min_isolation":"microvm"}`),
		[]byte(`{"commands":{"deny":["rm -r /"],"default":"ask"},"monitor":{"network":{"allow":[]},"profiles":["strict"]}}`))
	library := &Library{
		TenantID: "tenant", Secrets: map[string]Secret{"TOKEN": {ID: "id"}},
		Own: map[string]Document{"strict": {Network: Network{Deny: []Rule{{Host: "denied.example.com"}}}}},
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		change, err := DecodeChange(encoded)
		if err != nil {
			return
		}
		document, err := library.Create(change, allRights)
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Error))
			return
		}
		stored, err := json.Marshal(document)
		require.NoError(t, err)
		require.NotContains(t, strings.ReplaceAll(string(stored), `\\`, ""), `\u0000`, "Postgres would refuse it")
		again, err := decode[Document](t, string(stored)).Canonical()
		require.NoError(t, err)
		requireJSON(t, string(stored), again)
		require.Empty(t, library.widening(document, again))

		wire := library.Resolve(Sandbox{Document: again}, time.Time{}).ForHost()
		_, err = proto.Marshal(wire)
		require.NoError(t, err)
		for _, rule := range slices.Concat(wire.Network.Allow, wire.Network.Deny, wire.Network.Ask) {
			_, err := netrules.Parse(rule.Host, rule.Methods, rule.Paths)
			require.NoError(t, err, "a host must be able to read it")
		}
	})
}
