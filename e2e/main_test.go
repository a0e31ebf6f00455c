// Package e2e tests the built product from outside, through its API and its processes. Run it with `make test test-long`.
package e2e

import (
	"testing"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
