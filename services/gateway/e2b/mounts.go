package e2b

import "github.com/glovebox/glovebox/services/gateway/db"

func (c *call) addMounts(_ object, mounts []volumeMount) error {
	if len(mounts) > 0 {
		return unsupported("volumeMounts")
	}
	return nil
}

func (c *call) mountsOf(...db.Sandbox) (map[string][]volumeMount, error) { return nil, nil }
