package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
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
