package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAParentBelowTheAgentsOwnCgroupIsNoticed(t *testing.T) {
	for _, unified := range []bool{false, true} {
		for own, below := range map[string]bool{"unit": true, "other": false, ".": false} {
			root := t.TempDir()
			put := func(dir, file, contents string) {
				require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(root, dir, file), []byte(contents), 0o600))
			}
			for _, dir := range []string{".", "other", "unit", "unit/sandboxes"} {
				put(dir, "cgroup.procs", "")
				if unified && dir != "." {
					put(dir, "cgroup.type", "domain\n")
				} else if !unified && dir == "." {
					put(dir, "release_agent", "")
				}
			}
			put(own, "cgroup.procs", strconv.Itoa(os.Getpid())+"\n")
			parent := Parent{Unified: unified, Dirs: map[string]string{"memory": filepath.Join(root, "unit/sandboxes")}}
			assert.Equal(t, below, parent.BelowOwn(), "the agent is in %s; v2: %t", own, unified)
		}
	}
}
