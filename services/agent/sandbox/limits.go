package sandbox

import (
	"errors"

	"github.com/glovebox/glovebox/services/agent/cgroup"
)

// HostLimits returns the limits on memory and tasks that the host's kernel holds a running sandbox to.
func (m *Manager) HostLimits(id string) (cgroup.Limits, error) {
	s, err := m.find(id)
	if err != nil {
		return cgroup.Limits{}, err
	}
	if !s.cgroup().Contains(s.current().Process.PID) {
		return cgroup.Limits{}, errors.New("the sandbox's machine is not in its cgroup")
	}
	return s.cgroup().Limits()
}
