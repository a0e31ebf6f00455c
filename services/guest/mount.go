package guest

import (
	"log/slog"

	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// mount adds the volumes that are missing, and says how far it got. The filesystem policy must be in force by now, or
// it would make them read-only.
func (c *control) mount(current *settings.Settings, wanted []*guestv1.VolumeMount) *guestv1.ConfigureResponse {
	response, anyAdded := new(guestv1.ConfigureResponse), false
	for _, each := range wanted {
		added, err := c.volumes.Add(each, current.Filesystem)
		if err != nil {
			response.MountFailure = err.Error()
			return response
		}
		anyAdded = anyAdded || added
		response.Mounted++
	}
	if anyAdded {
		if err := current.MakeWorkdir(); err != nil {
			slog.Warn("could not make the working directory in its volume", "error", err)
		}
	}
	return response
}
