// Package mounts is the form in which a sandbox's row holds its volumes.
package mounts

import "slices"

// Mount is a volume at a path in a sandbox.
type Mount struct {
	VolumeID string `json:"volume"`
	Name     string `json:"name"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only"`
}

// List is all the mounts of a sandbox.
type List []Mount

// VolumeIDs returns each volume once, in order.
func (l List) VolumeIDs() []string {
	var volumeIDs []string
	for _, mount := range l {
		volumeIDs = append(volumeIDs, mount.VolumeID)
	}
	slices.Sort(volumeIDs)
	return slices.Compact(volumeIDs)
}

// Reads reports whether any mount is of the volume.
func (l List) Reads(volumeID string) bool {
	return slices.ContainsFunc(l, func(mount Mount) bool { return mount.VolumeID == volumeID })
}

// Writes reports whether any mount can change the volume.
func (l List) Writes(volumeID string) bool {
	return slices.ContainsFunc(l, func(mount Mount) bool { return mount.VolumeID == volumeID && !mount.ReadOnly })
}
