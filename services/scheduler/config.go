package scheduler

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

// When paused sandboxes and snapshots are uploaded to the object store.
const (
	UploadAlways   = "always"
	UploadForDrain = "drain"
)

// Config holds the operator's choices.
type Config struct {
	// Runtimes is the order of preference for requests that name no runtime.
	Runtimes []string
	// Keys encrypt secrets at rest.
	Keys *keyring.Keyring
	// Registrar lets hosts join. Without one, only those that already have a certificate are served.
	Registrar *membership.Registrar
	// Objects is the object store, if there is one.
	Objects objectstore.Store

	// The defaults of a new sandbox.
	Template  string
	VCPUs     uint32
	MemoryMiB uint32
	DiskMiB   uint32
	Timeout   time.Duration
	// MaxTimeout is the longest that a sandbox may run without a pause.
	MaxTimeout time.Duration

	// A host whose heartbeat shows less than this takes no more sandboxes, whatever its reservations.
	MinFreeMemoryMiB int64
	MinFreeDiskMiB   int64

	// HostGrace is how long probes of a host must fail before its sandboxes are unreachable.
	HostGrace time.Duration
	// HostLostAfter is how long they must fail before it is lost. With zero, only an admin declares a host lost.
	HostLostAfter time.Duration
	// CapacityWait is how long a request waits for room.
	CapacityWait time.Duration
	// Upload is UploadAlways or UploadForDrain.
	Upload string
	// VolumeIdle is how long a volume is unused before it is saved and may go to any host.
	VolumeIdle time.Duration
	// VolumeSaveInterval is how often a volume that stays in use is saved. With zero it is not.
	VolumeSaveInterval time.Duration
	// Patience is how long a failing call to a host is repeated before the change is left to repair.
	Patience time.Duration
	// RepairAfter is how long a change may be under way before the sweep also drives it.
	RepairAfter time.Duration

	// AuditRetentionDays applies to every log that has no setting of its own.
	AuditRetentionDays int
	// Addresses are the operator's additions to the rules that webhooks are held to.
	Addresses addresses.Rules
	Webhooks  webhooks.Config
}

// DefaultConfig returns the documented defaults.
func DefaultConfig() Config {
	return Config{
		Runtimes:         []string{"kata", "qemu", "gvisor"},
		Template:         "base",
		VCPUs:            1,
		MemoryMiB:        512,
		DiskMiB:          4096,
		Timeout:          15 * time.Minute,
		MaxTimeout:       24 * time.Hour,
		MinFreeMemoryMiB: 256,
		MinFreeDiskMiB:   256,
		HostGrace:        15 * time.Second,
		HostLostAfter:    10 * time.Minute,
		CapacityWait:     5 * time.Second,
		Upload:           UploadForDrain,
		Patience:         10 * time.Second,
		RepairAfter:      3 * time.Second,

		VolumeIdle:         30 * time.Second,
		VolumeSaveInterval: 5 * time.Minute,

		AuditRetentionDays: 90,
		Webhooks:           webhooks.DefaultConfig(),
	}
}

func (c Config) validate() error {
	switch {
	case len(c.Runtimes) == 0:
		return errors.New("the list of runtimes is empty; name at least one")
	case c.Template == "" || c.VCPUs == 0 || c.MemoryMiB == 0 || c.DiskMiB == 0:
		return errors.New("the default template, vCPUs, memory and disk must all be set")
	case c.Timeout < time.Second || c.Timeout > c.MaxTimeout:
		return fmt.Errorf("the default timeout, %s, must be from 1s to the longest timeout, %s", c.Timeout, c.MaxTimeout)
	case c.MaxTimeout > math.MaxInt32*time.Second:
		return fmt.Errorf("the longest timeout must be at most %d seconds", math.MaxInt32)
	case c.AuditRetentionDays < 1 || c.AuditRetentionDays > audit.MaxRetentionDays:
		return fmt.Errorf("the audit retention is %d days, but must be from 1 to %d", c.AuditRetentionDays, audit.MaxRetentionDays)
	case c.HostGrace <= 0 || c.Patience <= 0 || c.RepairAfter <= 0:
		return errors.New("a host's grace period, the patience with it and the delay of repair must be positive")
	case c.HostLostAfter != 0 && c.HostLostAfter < c.HostGrace:
		return fmt.Errorf("a host is lost after %s, which must be 0 for never, or no less than its grace period, %s", c.HostLostAfter, c.HostGrace)
	case c.VolumeIdle <= 0 || c.VolumeSaveInterval < 0:
		return errors.New("a volume's idle time must be positive, and the interval of its saves must not be negative")
	case c.CapacityWait < 0:
		return errors.New("the wait for capacity must not be negative")
	case c.Upload != UploadAlways && c.Upload != UploadForDrain:
		return fmt.Errorf("uploads are set to %q; use %s or %s", c.Upload, UploadAlways, UploadForDrain)
	}
	return nil
}

func seconds(d time.Duration) uint32 { return uint32(d / time.Second) }
