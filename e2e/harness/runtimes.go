package harness

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
)

var (
	// Runtimes are those that every stack must offer.
	Runtimes = strings.Split(cmp.Or(os.Getenv("GLOVEBOX_TEST_RUNTIMES"), "gvisor,qemu"), ",")
	// Thorough asks also for what takes minutes under emulation, and repeats what another runtime or suite shows.
	Thorough = os.Getenv("GLOVEBOX_TEST_THOROUGH") != ""
)

// EachRuntime runs test as a subtest for each runtime.
func EachRuntime(t *testing.T, test func(t *testing.T, runtime string)) {
	for _, runtime := range Runtimes {
		t.Run(runtime, func(t *testing.T) { test(t, runtime) })
	}
}

// AnyRuntime is for what the conformance suite shows on every runtime, or what none has a part in. It uses the first
// runtime, and the others only in a thorough run.
func AnyRuntime(t *testing.T, test func(t *testing.T, runtime string)) {
	for _, runtime := range Runtimes {
		if InDepth(runtime) {
			t.Run(runtime, func(t *testing.T) { test(t, runtime) })
		}
	}
}

// InDepth tells whether the slow parts of a test are run on the runtime.
func InDepth(runtime string) bool { return Thorough || runtime == Runtimes[0] }

// runtimeEnv has a stack offer the runtimes under test and prove no other.
func runtimeEnv() []string {
	env := []string{"GLOVEBOX_RUNTIMES=" + strings.Join(Runtimes, ",")}
	if slices.Contains(Runtimes, "kata") {
		env = append(env, "GLOVEBOX_KATA_DIR="+os.Getenv("KATA_DIR"), "GLOVEBOX_KATA_SHIM="+os.Getenv("KATA_SHIM"))
	}
	return env
}
