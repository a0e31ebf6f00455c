package ops

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChartThatIsNotAsDescribedIsNone(t *testing.T) {
	const axes = `"x": {"ticks": [], "tick_labels": []}, "y": {"ticks": [], "tick_labels": []}`
	chart := func(plot string) *CodeChart { return parseChart(json.RawMessage(`{"plots": [{` + plot + `}]}`)) }
	assert.NotNil(t, chart(axes+`, "kind": "line", "series": [{"points": [[1, "a"]]}]`))
	for _, plot := range []string{
		axes + `, "kind": "novel"`, `"kind": "line"`, axes + `, "kind": "line", "series": [{"points": [[1]]}]`,
		axes + `, "kind": "box", "boxes": [{}]`, axes + `, "kind": "bar", "bars": [{}` + strings.Repeat(",{}", maxChartParts) + `]`,
	} {
		assert.Nil(t, chart(plot), "%.200s", plot)
	}
}
