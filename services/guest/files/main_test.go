package files

import (
	"flag"
	"testing"

	"go.uber.org/goleak"
)

// TestMain fixes the random cases. Try others with -rapid.seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}
