package guest

import (
	"fmt"

	"github.com/glovebox/glovebox/services/guest/confine"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// adopt makes next the settings, under the requested filesystem policy as well as the one that is in force. A tighter
// policy ends every process, since each has the powers, open files and working directory of the looser one.
func (c *control) adopt(next *settings.Settings, request *guestv1.FilesystemPolicy) error {
	previous := c.settings.Load().Filesystem
	policy, tighter, err := previous.Tighten(request)
	if err != nil {
		return fmt.Errorf("apply the filesystem policy: %w", err)
	}
	if next.Filesystem = policy; !tighter {
		c.settings.Set(next)
		return nil
	}
	c.volumes.Keep(nil) // Their pumps are processes too.
	return c.processes.Purge(func() error {
		owner, _ := next.Account("") // If the template names an unknown user, folders are root's.
		if err := policy.Enforce(previous, confine.Owner{UID: owner.UID, GID: owner.GID}, c.machine.IsVirtual()); err != nil {
			return fmt.Errorf("apply the filesystem policy: %w", err)
		}
		c.settings.Set(next)
		return nil
	})
}
