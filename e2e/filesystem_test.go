package e2e

import (
	"testing"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestAFilesystemPolicyThroughTheAPI(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		parent := harness.Shared(t).NewTenant(t).Create(t, harness.Object{
			"runtime": runtime, "filesystem": harness.Object{"read_only_root": true, "writable": []string{"/out"}, "no_root": true},
		})
		for _, sandbox := range []*harness.Sandbox{parent, parent.Fork(t, 1)[0]} {
			sandbox.Run(t, "touch /out/made && ! touch ~/made && ! sudo -n true")
			sandbox.Call(t, "PUT", "/files?path=made", []byte("text")).Problem(t, 403, "permission_denied")
			sandbox.Call(t, "POST", "/exec", harness.Object{"command": "true", "user": "root"}).Problem(t, 403, "permission_denied")
		}
	})
}
