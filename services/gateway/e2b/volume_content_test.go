package e2b

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func TestAListingOfLongPathsIsRefusedEarly(t *testing.T) {
	link, pages := &agentv1.VolumeEntry{Path: make([]byte, 2048), SymlinkTarget: make([]byte, 2048)}, 0
	_, err := allEntries(func(ops.PageRequest) (ops.Page[*agentv1.VolumeEntry], error) {
		pages++
		return ops.Page[*agentv1.VolumeEntry]{Items: []*agentv1.VolumeEntry{link}, Next: "more"}, nil
	})
	assert.True(t, problem.Is(err, problem.TooLarge), err)
	assert.Equal(t, maxListedBytes/4096, pages)
}
