package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	recordVersion = 1
	recordFile    = "record.json"
)

type state string

const (
	// starting has never been acknowledged, so a new agent removes it.
	starting state = "starting"
	running  state = "running"
	paused   state = "paused"
	failed   state = "failed"
)

// record is what the host knows of a sandbox.
type record struct {
	Version int         `json:"version"`
	Shape   image.Shape `json:"shape"`

	Env                map[string]string `json:"env,omitempty"`
	IdleTimeoutSeconds uint32            `json:"idle_timeout_seconds,omitempty"`
	ForBuild           bool              `json:"for_build,omitempty"`
	Policy             storedPolicy      `json:"policy,omitzero"`
	Mounts             []mount           `json:"mounts,omitempty"`

	// tenantless marks the sandbox of a boot image, a proof or a pool, which never leaves the state starting.
	tenantless bool

	State state `json:"state"`
	// Epoch is that of the last change that has settled, and Problem is why that change or the sandbox failed.
	Epoch      uint64         `json:"epoch"`
	Problem    *problem.Error `json:"problem,omitempty"`
	Generation uint64         `json:"generation"`
	// OwnFault means that the start failed through the template's fault.
	OwnFault bool `json:"own_fault,omitempty"`
	// Run names the latest count of bytes in reports of usage.
	Run int64 `json:"run,omitempty"`

	// Image names a folder of the sandbox. A paused sandbox is that image. A running one with an image is in the
	// middle of something, and a new agent starts it again from there.
	Image string `json:"image,omitempty"`
	// StoredBytes is the data in the image, while the sandbox is paused.
	StoredBytes int64 `json:"stored_bytes,omitempty"`
	// MemoryBuild is what the image's memory fits.
	MemoryBuild string `json:"memory_build,omitempty"`
	// StoredKey names the same image in the object store. A paused sandbox that has it may have no image here.
	StoredKey string `json:"stored_key,omitempty"`
	// Arriving means that the sandbox comes from another host, and its belongings are still in the store.
	Arriving bool `json:"arriving,omitempty"`

	// Machine names the folder and the cgroup of a sandbox that came from a pool.
	Machine string          `json:"machine,omitempty"`
	Build   string          `json:"build,omitempty"`
	Process launch.Identity `json:"process"`
}

func recordFromSpec(spec *agentv1.Spec) record {
	return record{
		Shape: image.Shape{
			Runtime:   spec.GetRuntime(),
			Template:  spec.GetTemplateDigest(),
			VCPUs:     int(spec.GetVcpus()),
			MemoryMiB: int64(spec.GetMemoryMib()),
			DiskMiB:   int64(spec.GetDiskMib()),
		},
		Env:                spec.GetEnv(),
		IdleTimeoutSeconds: spec.GetIdleTimeoutSeconds(),
		ForBuild:           spec.GetForBuild(),
		Policy:             storedPolicy{spec.GetPolicy()},
		Mounts:             mountsOf(spec),
		State:              starting,
	}
}

// pauseOn makes the record that of a sandbox paused on an image in its folder.
func (r *record) pauseOn(saved *image.Image) {
	r.State, r.Image, r.StoredBytes, r.StoredKey = paused, imageName(saved), saved.DataBytes(), ""
	r.MemoryBuild = memoryBuild(saved.Build, saved.Platform)
}

var wireStates = map[state]agentv1.State{
	running: agentv1.State_STATE_RUNNING,
	paused:  agentv1.State_STATE_PAUSED,
	failed:  agentv1.State_STATE_FAILED,
}

func (r record) status() *agentv1.Status {
	status := &agentv1.Status{State: wireStates[r.State], Problem: wireProblem(r.Problem)}
	if r.OwnFault && r.Problem != nil {
		status.Problem.OwnFault = true
	}
	if r.State == paused {
		status.StoredBytes, status.MemoryBuild, status.StoredKey = uint64(r.StoredBytes), r.MemoryBuild, r.StoredKey
	}
	return status
}

func wireProblem(cause *problem.Error) *agentv1.Problem {
	if cause == nil {
		return nil
	}
	wire := &agentv1.Problem{Code: string(cause.Code), Detail: cause.Detail}
	if cause.Quota != nil {
		wire.NeededBytes = uint64(cause.Quota.Requested) << 20
	}
	return wire
}

// write waits for the disk only for a paused sandbox, since no other survives a crash of the host.
func (r record) write(dir string) error {
	r.Version = recordVersion
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.State != paused {
		return durable.ReplaceFile(filepath.Join(dir, recordFile), encoded)
	}
	if err := durable.WriteFile(filepath.Join(dir, recordFile), encoded); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(dir))
}

// readRecord treats a missing or empty file as a start that never finished, or one that a crash of the host undid.
func readRecord(dir string) (record, error) {
	path := filepath.Join(dir, recordFile)
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (len(encoded) == 0 || encoded[0] == 0) {
		return record{State: starting}, nil
	} else if err != nil {
		return record{}, err
	}
	var r record
	if err = versioned.Decode(encoded, recordVersion, &r); err == nil && !r.plausible() {
		err = errors.New("it is damaged: its state is unknown, or it names a folder that is not its own")
	}
	if err != nil {
		return record{}, fmt.Errorf("read %s: %w", path, err)
	}
	return r, nil
}

// plausible keeps a damaged record from leading the agent to remove a folder that is not the sandbox's.
func (r record) plausible() bool {
	return (r.State == starting || wireStates[r.State] != agentv1.State_STATE_UNSPECIFIED) &&
		(r.Machine == "" || ids.Valid(r.Machine)) &&
		(r.Image == "" || strings.HasPrefix(r.Image, imagePrefix) && !strings.Contains(r.Image, "/"))
}
