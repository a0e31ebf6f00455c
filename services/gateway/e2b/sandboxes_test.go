package e2b

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/gateway/db"
)

func TestAConnectDuringAResumeKeepsTheLongerTimeout(t *testing.T) {
	resuming := db.Sandbox{State: "resuming", TimeoutSeconds: 3600}
	for _, timeout := range []*int{nil, new(60), new(3600)} {
		// A call with no API would panic if it changed anything.
		assert.NoError(t, new(call).extend(resuming, timeout))
	}
}
