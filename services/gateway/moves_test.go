package gateway_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

func TestRequestFollowsASandboxToItsNextHost(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	refused := make(chan struct{})
	notify := sync.OnceFunc(func() { close(refused) })
	address, _ := f.serveRPC(rpc.Peer{Role: rpc.Agent, HostID: "former"}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		problem.Write(w, r, problem.New(problem.SandboxPaused, "it is paused here"))
		notify()
	}))
	f.sql(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib) VALUES ('former', $1, 1, 1, 1, 1, 1)`, address)
	f.sql(`UPDATE sandboxes SET host_id = 'former'`)
	f.do("GET", sandbox, "").expect(200) // This caches the route.

	f.scheduler.settle(id, "moving")
	result := f.start("POST", sandbox+"/exec", cat)
	<-refused
	f.sql(`UPDATE sandboxes SET host_id = $1`, hostID)
	f.scheduler.settle(id, "running")
	(<-result).expect(200)
}

func TestALostHostGetsNoRequestsOnceTheRouteIsOld(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.RouteLifetime = 1 })
	_, sandbox := f.sandbox("")
	f.sql(`UPDATE sandboxes SET state = 'failed', reason = 'its host was lost'`)
	assert.Contains(t, f.do("POST", sandbox+"/exec", cat).problem(409, "wrong_state"), "its host was lost")
	assert.Zero(t, f.agent.commandsRun())
}

func TestStorageSaysWhetherSavedStateIsShared(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox(`{"host_labels": {"zone": "a"}}`)
	f.sql(`UPDATE sandboxes SET host_labels = '{"zone": "a"}', transfer_problem = 'it could not be moved'`)
	running := f.do("GET", sandbox, "").expect(200).object()
	assert.Equal(t, []any{map[string]any{"zone": "a"}, nil, nil}, []any{running["host_labels"], running["storage"], running["storage_problem"]})

	snapshot := "/v1/snapshots/" + f.do("POST", sandbox+"/snapshots", "").expect(201).object()["id"].(string)
	f.do("POST", sandbox+"/pause", "").expect(200)
	for table, path := range map[string]string{"sandboxes": sandbox, "snapshots": snapshot} {
		f.sql(`UPDATE ` + table + ` SET transfer_problem = 'the store is down'`)
		saved := f.do("GET", path, "").expect(200).object()
		assert.Equal(t, []any{"host", "the store is down"}, []any{saved["storage"], saved["storage_problem"]})
		f.sql(`UPDATE ` + table + ` SET transfer_problem = '', stored_key = 'key'`)
		saved = f.do("GET", path, "").expect(200).object()
		assert.Equal(t, []any{"shared", nil}, []any{saved["storage"], saved["storage_problem"]})
	}
}
