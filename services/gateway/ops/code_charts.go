package ops

import (
	"bytes"
	"encoding/json"
	"slices"
)

const (
	chartType = "application/vnd.glovebox.chart+json"
	// maxChartBytes is low, since a chart is decoded into many small values, whose number maxChartParts bounds.
	maxChartBytes = 2 << 20
	maxChartParts = 100_000
)

// CodeChart is the data that a figure shows.
type CodeChart struct {
	Title     string     `json:"title"`
	Plots     []CodePlot `json:"plots"`
	Truncated bool       `json:"truncated"`
}

// CodePlot is one pair of axes. Its Kind says which of its lists it has.
type CodePlot struct {
	Kind       string       `json:"kind"`
	Title      string       `json:"title"`
	X          PlotAxis     `json:"x"`
	Y          PlotAxis     `json:"y"`
	Horizontal bool         `json:"horizontal,omitempty"`
	Series     []PlotSeries `json:"series,omitempty"`
	Bars       []PlotBar    `json:"bars,omitempty"`
	Slices     []PlotSlice  `json:"slices,omitempty"`
	Boxes      []PlotBox    `json:"boxes,omitempty"`
}

// PlotAxis is an axis, whose ticks are numbers or times.
type PlotAxis struct {
	Label      string            `json:"label"`
	Scale      string            `json:"scale"`
	TickLabels []string          `json:"tick_labels"`
	Ticks      []json.RawMessage `json:"ticks"`
}

// PlotSeries is a line, or a set of dots.
type PlotSeries struct {
	Label  string              `json:"label"`
	Points [][]json.RawMessage `json:"points"`
}

func (s PlotSeries) malformed() bool {
	return s.Points == nil || slices.ContainsFunc(s.Points, func(point []json.RawMessage) bool { return len(point) != 2 })
}

// PlotBar is one bar.
type PlotBar struct {
	Group string  `json:"group"`
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

// PlotSlice is a piece of a pie.
type PlotSlice struct {
	Angle  float64 `json:"angle"`
	Label  string  `json:"label"`
	Radius float64 `json:"radius"`
}

// PlotBox is a box with its whiskers.
type PlotBox struct {
	FirstQuartile float64   `json:"first_quartile"`
	Label         string    `json:"label"`
	Max           float64   `json:"max"`
	Median        float64   `json:"median"`
	Min           float64   `json:"min"`
	Outliers      []float64 `json:"outliers"`
	ThirdQuartile float64   `json:"third_quartile"`
}

// parseChart returns nil for what is no chart as the API describes one.
func parseChart(value json.RawMessage) *CodeChart {
	var chart CodeChart
	if len(value) > maxChartBytes || bytes.Count(value, []byte(",")) > maxChartParts || json.Unmarshal(value, &chart) != nil || chart.Plots == nil {
		return nil
	}
	for _, plot := range chart.Plots {
		if !slices.Contains([]string{"line", "scatter", "bar", "pie", "box", "other"}, plot.Kind) ||
			plot.X.Ticks == nil || plot.X.TickLabels == nil || plot.Y.Ticks == nil || plot.Y.TickLabels == nil ||
			slices.ContainsFunc(plot.Series, PlotSeries.malformed) ||
			slices.ContainsFunc(plot.Boxes, func(box PlotBox) bool { return box.Outliers == nil }) {
			return nil
		}
	}
	return &chart
}
