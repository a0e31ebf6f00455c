package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func newIDs(count int) []string {
	made := make([]string, count)
	for i := range made {
		made[i] = ids.New()
	}
	return made
}

func TestForkAdmitsAllChildrenOrNone(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(100, gvisor)
	parent := w.create(&pb.CreateRequest{OnTimeout: "pause", TimeoutSeconds: 700, Labels: map[string]string{"a": "b"}})
	children := newIDs(100)
	requireProblem(t, w.fork(parent), problem.InvalidRequest, "1 to 100")
	requireProblem(t, w.fork(parent, newIDs(101)...), problem.InvalidRequest, "1 to 100")
	requireProblem(t, w.fork(parent, children...), problem.NoCapacity)
	assert.Equal(t, 1, w.count(`SELECT count(*) FROM sandboxes`))

	require.NoError(t, w.pause(parent))
	h.next("Fork", fault{dropAnswer: true})
	require.NoError(t, w.fork(parent, children...))
	assert.Equal(t, 100, w.reserved(h))
	row := w.row(children[99])
	assert.Equal(t, []any{db.Running, parent, "pause", int32(700), db.Strings{"a": "b"}, true},
		[]any{row.State, *row.ParentID, row.OnTimeout, row.TimeoutSeconds, row.Labels, row.ExpiresAt.Valid})

	require.NoError(t, w.remove(children[0]))
	require.NoError(t, w.fork(parent, children...), "a repeated request")
	assert.Equal(t, []db.State{db.Deleted, db.Running}, []db.State{h.state(children[0]), h.state(children[1])})
}

func TestTheChildrenOfAFailedForkEndDeleted(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	parent, children := w.create(nil), newIDs(6)
	h.next("Fork", fault{refuse: problem.DiskFull})
	requireProblem(t, w.fork(parent, children...), problem.DiskFull)
	requireProblem(t, w.fork(parent, children...), problem.DiskFull)
	for _, id := range children {
		assert.Equal(t, []any{db.Deleted, "the fork failed: the host says disk_full"}, []any{w.row(id).State, w.row(id).Reason})
	}
	assert.Equal(t, 1, w.reserved(h))
}

func TestDeletingAChildFailsAForkThatIsUnderWay(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	parent := w.create(nil)
	for _, faultWith := range []func(*gate) fault{
		func(g *gate) fault { return fault{before: g} },
		func(g *gate) fault { return fault{after: g} },
		func(g *gate) fault { return fault{after: g, dropAnswer: true} },
	} {
		children, held := newIDs(3), newGate()
		h.next("Fork", faultWith(held))
		forked := background(func() error { return w.fork(parent, children...) })
		<-held.reached
		require.NoError(t, w.remove(children[1]))
		held.open()
		requireProblem(t, <-forked, problem.Interrupted)
		for _, id := range children {
			assert.Equal(t, []db.State{db.Deleted, db.Deleted}, []db.State{w.row(id).State, h.state(id)})
		}
		assert.Equal(t, 1, w.reserved(h))
	}
}

func TestAForkOfABuildsSandboxIsNotTheBuilds(t *testing.T) {
	w := newWorld(t)
	w.addHost(3, gvisor)
	labels := map[string]string{"a": "b", templates.BuildLabel: "build-1"}
	parent := w.create(&pb.CreateRequest{Labels: labels})
	for _, given := range []*pb.Labels{nil, {Values: labels}} {
		child := ids.New()
		require.NoError(t, errOf(w.Fork(w.ctx, &pb.ForkRequest{Caller: tenant, SandboxId: parent, ChildIds: []string{child}, Labels: given})))
		assert.Equal(t, db.Strings{"a": "b"}, w.row(child).Labels)
	}
	assert.Equal(t, db.Strings(labels), w.row(parent).Labels)
}
