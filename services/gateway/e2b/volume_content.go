package e2b

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	maxPathBytes = 4095
	maxMode      = 0o7777
	maxOwner     = math.MaxUint32 - 1
	maxDepth     = 256
	// These bound an answer that has no pages.
	maxListed      = 100_000
	maxListedBytes = 16 << 20
	entriesAtOnce  = 10_000

	ownershipQuery = "path uid gid mode force"
)

var volumeContentRoutes = []route{
	{patterns: "GET /volumecontent/{volume}/file", serve: inVolume((*call).readVolumeFile), query: "path", ticket: volumeTicket,
		scope: auth.VolumesRead, action: "volume.download", recorded: asStream, status: http.StatusOK},
	{patterns: "PUT /volumecontent/{volume}/file", serve: inVolume((*call).writeVolumeFile), query: ownershipQuery, ticket: volumeTicket,
		scope: auth.VolumesWrite, action: "volume.upload", recorded: asChange, status: http.StatusCreated},
	{patterns: "GET /volumecontent/{volume}/dir", serve: inVolume((*call).listVolumeFolder), query: "path depth", ticket: volumeTicket,
		scope: auth.VolumesRead, action: "volume.list_files", recorded: asChange, status: http.StatusOK},
	{patterns: "POST /volumecontent/{volume}/dir", serve: inVolume((*call).makeVolumeFolder), query: ownershipQuery, ticket: volumeTicket,
		scope: auth.VolumesWrite, action: "volume.mkdir", recorded: asChange, status: http.StatusCreated},
	{patterns: "GET /volumecontent/{volume}/path", serve: inVolume((*call).statVolumePath), query: "path", ticket: volumeTicket,
		scope: auth.VolumesRead, action: "volume.stat", recorded: asChange, status: http.StatusOK},
	{patterns: "PATCH /volumecontent/{volume}/path", serve: inVolume((*call).changeVolumePath), query: "path", ticket: volumeTicket,
		scope: auth.VolumesWrite, action: "volume.change", recorded: asChange, status: http.StatusOK},
	{patterns: "DELETE /volumecontent/{volume}/path", serve: inVolume((*call).removeVolumePath), query: "path", ticket: volumeTicket,
		scope: auth.VolumesWrite, action: "volume.remove", recorded: asChange, status: http.StatusNoContent},
}

var entryTypes = map[agentv1.VolumeEntry_Type]string{
	agentv1.VolumeEntry_TYPE_FILE: "file", agentv1.VolumeEntry_TYPE_DIRECTORY: "directory", agentv1.VolumeEntry_TYPE_SYMLINK: "symlink",
}

func volumeTicket(r *http.Request) ops.Ticket {
	secret, _ := ops.CutBearer(r.Header.Get("Authorization"))
	return ops.Ticket{Purpose: volumePurpose, Object: r.PathValue("volume"), Secret: secret}
}

func inVolume(serve func(*call, ops.VolumeFile) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		id, err := c.volumeID()
		name := c.query.Get("path")
		if err != nil || name == "" || len(name) > maxPathBytes {
			return nil, cmp.Or(err, invalid("path must have 1 to %d bytes", maxPathBytes))
		}
		c.details["path"] = name
		return serve(c, ops.VolumeFile{VolumeID: id, Path: name})
	}
}

type volumeEntry struct {
	Name   string    `json:"name"`
	Type   string    `json:"type"`
	Path   string    `json:"path"`
	Size   uint64    `json:"size"`
	Mode   uint32    `json:"mode"`
	UID    uint32    `json:"uid"`
	GID    uint32    `json:"gid"`
	Atime  time.Time `json:"atime"`
	Mtime  time.Time `json:"mtime"`
	Ctime  time.Time `json:"ctime"`
	Target string    `json:"target,omitempty"`
}

func entryOf(entry *agentv1.VolumeEntry) volumeEntry {
	// A sandbox can give a file any time, and neither JSON nor a client takes every year.
	bounded := func(moment time.Time) time.Time {
		if moment.Unix() < 0 || moment.Unix() > maxUnixSeconds {
			return time.Unix(min(max(moment.Unix(), 0), maxUnixSeconds), 0).UTC()
		}
		return moment
	}
	return volumeEntry{
		Name: path.Base(string(entry.GetPath())), Type: cmp.Or(entryTypes[entry.GetType()], "unknown"), Path: string(entry.GetPath()),
		Size: entry.GetSizeBytes(), Mode: entry.GetMode(), UID: entry.GetUid(), GID: entry.GetGid(), Target: string(entry.GetSymlinkTarget()),
		Atime: bounded(entry.GetAccessedAt().AsTime()), Mtime: bounded(entry.GetModifiedAt().AsTime()), Ctime: bounded(entry.GetChangedAt().AsTime()),
	}
}

// creation reads the query of a request that makes a file or a folder.
func (c *call) creation() (ownership *agentv1.Ownership, force bool, err error) {
	optional := func(name string, most int64) *uint32 {
		value, failure := c.number(name, 0, most, -1)
		if err = cmp.Or(err, failure); value < 0 {
			return nil
		}
		c.details[name] = value
		return new(uint32(value))
	}
	ownership = &agentv1.Ownership{Uid: optional("uid", maxOwner), Gid: optional("gid", maxOwner), Mode: optional("mode", maxMode)}
	force, failure := strconv.ParseBool(cmp.Or(c.query.Get("force"), "false"))
	if failure != nil {
		return nil, false, invalid("force must be true or false")
	}
	return ownership, force, err
}

func (c *call) readVolumeFile(file ops.VolumeFile) (any, error) {
	download, err := c.Ops.DownloadVolumeFile(c.ctx(), c.Who, file, "")
	if err != nil {
		return nil, err
	}
	defer download.Body.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	if c.answered = true; download.Length >= 0 {
		c.w.Header().Set("Content-Length", strconv.FormatInt(download.Length, 10))
	}
	c.details["bytes"], err = io.Copy(c.w, download.Body)
	return nil, err
}

func (c *call) writeVolumeFile(file ops.VolumeFile) (any, error) {
	ownership, force, err := c.creation()
	if err != nil {
		return nil, err
	}
	entry, err := c.Ops.UploadVolumeFile(c.ctx(), c.Who, file, ownership, force, ops.Upload{Body: c.r.Body, Length: c.r.ContentLength})
	c.details["bytes"] = entry.GetSizeBytes()
	return entryOf(entry), err
}

func (c *call) listVolumeFolder(folder ops.VolumeFile) (any, error) {
	depth, err := c.number("depth", 0, maxDepth, 1)
	if err != nil {
		return nil, err
	}
	return allEntries(func(request ops.PageRequest) (ops.Page[*agentv1.VolumeEntry], error) {
		return c.Ops.ListVolumeFiles(c.ctx(), c.Who, folder, int(depth), request)
	})
}

func allEntries(read func(ops.PageRequest) (ops.Page[*agentv1.VolumeEntry], error)) ([]volumeEntry, error) {
	shown, size := []volumeEntry{}, 0
	for request := (ops.PageRequest{Limit: entriesAtOnce}); len(shown) < maxListed && size < maxListedBytes; {
		page, err := read(request)
		for _, entry := range page.Items {
			shown, size = append(shown, entryOf(entry)), size+len(entry.GetPath())+len(entry.GetSymlinkTarget())
		}
		if request.Cursor = page.Next; err != nil || page.Next == "" {
			return shown, err
		}
	}
	return nil, problem.New(problem.TooLarge,
		"there are more than %d entries, or %d bytes of paths; list a smaller folder, or less deep", maxListed, maxListedBytes)
}

func (c *call) makeVolumeFolder(folder ops.VolumeFile) (any, error) {
	ownership, force, err := c.creation()
	if err != nil {
		return nil, err
	}
	entry, err := c.Ops.MakeVolumeDirectory(c.ctx(), c.Who, folder, ownership, force)
	return entryOf(entry), err
}

func (c *call) statVolumePath(file ops.VolumeFile) (any, error) {
	entry, err := c.Ops.StatVolumeFile(c.ctx(), c.Who, file)
	return entryOf(entry), err
}

func (c *call) changeVolumePath(file ops.VolumeFile) (any, error) {
	var asked struct {
		UID  *uint32 `json:"uid"`
		GID  *uint32 `json:"gid"`
		Mode *uint32 `json:"mode"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	ownership := &agentv1.Ownership{Uid: asked.UID, Gid: asked.GID, Mode: asked.Mode}
	if ownership.GetMode() > maxMode || max(ownership.GetUid(), ownership.GetGid()) > maxOwner {
		return nil, invalid("uid, gid or mode is out of range")
	}
	c.details["uid"], c.details["gid"], c.details["mode"] = asked.UID, asked.GID, asked.Mode
	entry, err := c.Ops.ChangeVolumeFile(c.ctx(), c.Who, file, ownership)
	return entryOf(entry), err
}

func (c *call) removeVolumePath(file ops.VolumeFile) (any, error) {
	return nil, c.Ops.RemoveVolumeFile(c.ctx(), c.Who, file, true)
}
