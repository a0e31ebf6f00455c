package builds

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

func TestTenantsNeverBuildTheSameImageWithAStartup(t *testing.T) {
	for _, spec := range []ops.BuildSpec{{StartCommand: "serve"}, {ReadyCommand: "check"}} {
		first := configure(v1.Config{}, spec, "first")
		assert.NotEqual(t, first, configure(v1.Config{}, spec, "second"))
		assert.NotEqual(t, first, configure(first, ops.BuildSpec{}, "second"), "an imported image names its owner")
		assert.Equal(t, first, configure(first, spec, "first"))
	}
	assert.Equal(t, configure(v1.Config{}, ops.BuildSpec{}, "first"), configure(v1.Config{}, ops.BuildSpec{}, "second"))
}
