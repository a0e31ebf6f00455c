package agent

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func TestAStoredSandboxThatItsHostLacksIsNotLost(t *testing.T) {
	row := assignment{Kind: "sandbox", ID: "box", State: "paused", Epoch: 2}
	assert.Equal(t, agentv1.State_STATE_FAILED, disagreement(row, nil).GetState())
	row.Stored = true
	assert.Nil(t, disagreement(row, nil))
	assert.Nil(t, disagreement(row, map[string]sandbox.Summary{"box": {Status: &agentv1.Status{State: agentv1.State_STATE_FAILED}}}))
}

func TestAPauseIsReportedWithItsMemoryBuild(t *testing.T) {
	local := map[string]sandbox.Summary{"box": {Epoch: 2, Status: &agentv1.Status{State: agentv1.State_STATE_PAUSED, MemoryBuild: "build"}}}
	assert.Equal(t, "build", disagreement(assignment{Kind: "sandbox", ID: "box", State: "running", Epoch: 2}, local).GetMemoryBuild())
}

func TestABeatListsOnlyPoolsWithReadyMachines(t *testing.T) {
	pool := sandbox.Pool{Shape: image.Shape{Runtime: "gvisor", Template: "digest", VCPUs: 1, MemoryMiB: 2, DiskMiB: 3}}
	assert.Equal(t, []heartbeat.Warm{{Runtime: "gvisor", Template: "digest", VCPUs: 1, MemoryMiB: 2, DiskMiB: 3, Ready: 4}},
		warmMachines([]sandbox.PoolStatus{{Pool: pool}, {Pool: pool, Ready: 4}}))
}

type reportsAhead struct {
	schedulerv1.FleetServiceClient
	heard [][2]uint64
}

func (r *reportsAhead) ReportAhead(_ context.Context, report *schedulerv1.ReportAheadRequest) (*schedulerv1.Done, error) {
	r.heard = append(r.heard, [2]uint64{report.GetEpoch(), report.GetPolicyVersion()})
	return &schedulerv1.Done{}, nil
}

func TestAHostThatIsAheadOfItsRowSaysSo(t *testing.T) {
	fleet, paused := &reportsAhead{}, &agentv1.Status{State: agentv1.State_STATE_PAUSED}
	row := assignment{Kind: "sandbox", ID: "box", State: "pausing", Epoch: 2, PolicyVersion: 2}
	for _, local := range []sandbox.Summary{
		{Epoch: 2, PolicyVersion: 2, Status: paused}, {Epoch: 4, PolicyVersion: 2, Status: paused}, {Epoch: 2, PolicyVersion: 3, Status: paused},
		{PolicyVersion: 3, Status: &agentv1.Status{}},
	} {
		require.NoError(t, reconciler{fleet: fleet}.settle(t.Context(), row, map[string]sandbox.Summary{"box": local}))
	}
	assert.Equal(t, [][2]uint64{{4, 2}, {2, 3}}, fleet.heard)
}
