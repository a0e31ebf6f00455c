package e2b

import (
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	volumePurpose       = "e2b.volume"
	volumeTokenLifetime = 90 * 24 * time.Hour
	volumesAtOnce       = 1000
)

var volumeRoutes = []route{
	{patterns: "POST /volumes", serve: (*call).createVolume,
		scope: auth.VolumesWrite, action: "volume.create", status: http.StatusCreated},
	{patterns: "GET /volumes", serve: (*call).listVolumes,
		scope: auth.VolumesRead, action: "volume.list", recorded: asRead, status: http.StatusOK},
	{patterns: "GET /volumes/{volume}", serve: (*call).getVolume,
		scope: auth.VolumesRead, action: "volume.connect", recorded: asChange, status: http.StatusOK},
	{patterns: "DELETE /volumes/{volume}", serve: (*call).deleteVolume,
		scope: auth.VolumesWrite, action: "volume.delete", status: http.StatusNoContent},
}

type volume struct {
	VolumeID string `json:"volumeID"`
	Name     string `json:"name"`
	Token    string `json:"token,omitempty"`
	Domain   string `json:"domain,omitempty"`
}

// withToken names a domain that leads nowhere. A client without E2B_VOLUME_API_URL would otherwise send its data to E2B.
func (c *call) withToken(id, name string) (volume, error) {
	token, err := c.Ops.IssueTicket(c.ctx(), c.Pass, ops.Ticket{Purpose: volumePurpose, Object: id}, ops.TicketTerms{Lifetime: volumeTokenLifetime})
	return volume{VolumeID: id, Name: name, Token: token, Domain: "set-e2b-volume-api-url.invalid"}, err
}

func (c *call) createVolume() (any, error) {
	var asked struct {
		Name string `json:"name"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	var made api.Volume
	if err := c.api.Call(http.MethodPost, "/v1/volumes", asked, &made); err != nil {
		return nil, err
	}
	return c.withToken(made.ID, made.Name)
}

func (c *call) listVolumes() (any, error) {
	shown := []volume{}
	for request := (ops.PageRequest{Limit: volumesAtOnce}); ; {
		page, err := c.Ops.ListVolumes(c.ctx(), c.Who, "", request)
		for _, row := range page.Items {
			shown = append(shown, volume{VolumeID: row.ID, Name: row.Name})
		}
		if request.Cursor = page.Next; err != nil || page.Next == "" {
			return shown, err
		}
	}
}

func (c *call) volumeID() (string, error) {
	id := c.r.PathValue("volume")
	if !ids.Valid(id) {
		return "", notFound("volume", id)
	}
	c.details["volume"] = id
	return id, nil
}

func (c *call) getVolume() (any, error) {
	id, err := c.volumeID()
	if err != nil {
		return nil, err
	}
	row, err := c.Ops.GetVolume(c.ctx(), c.Who, id)
	if err != nil {
		return nil, err
	}
	return c.withToken(row.ID, row.Name)
}

func (c *call) deleteVolume() (any, error) {
	id, err := c.volumeID()
	if err != nil {
		return nil, err
	}
	return nil, c.api.Call(http.MethodDelete, "/v1/volumes/"+id, nil, nil)
}

type volumeMount struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

func nativeMounts(asked []volumeMount) []api.MountRequest {
	wanted := make([]api.MountRequest, len(asked))
	for i, mount := range asked {
		wanted[i] = api.MountRequest{Volume: mount.Name, Path: mount.Path}
	}
	return wanted
}

func mountsOf(row db.Sandbox) []volumeMount {
	shown := make([]volumeMount, len(row.Volumes))
	for i, mount := range row.Volumes {
		shown[i] = volumeMount{Name: mount.Name, Path: mount.Path}
	}
	return shown
}
