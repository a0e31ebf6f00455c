package rest

import (
	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func codeChartOf(chart *ops.CodeChart) api.CodeChart {
	if chart == nil {
		return api.CodeChart{}
	}
	return api.CodeChart{Title: chart.Title, Plots: each(chart.Plots, codePlotOf), Truncated: chart.Truncated}
}

func codePlotOf(plot ops.CodePlot) api.CodePlot {
	return api.CodePlot{
		Kind: api.CodePlotKind(plot.Kind), Title: plot.Title, X: api.PlotAxis(plot.X), Y: api.PlotAxis(plot.Y), Horizontal: plot.Horizontal,
		Series: each(plot.Series, func(series ops.PlotSeries) api.PlotSeries { return api.PlotSeries(series) }),
		Bars:   each(plot.Bars, func(bar ops.PlotBar) api.PlotBar { return api.PlotBar(bar) }),
		Slices: each(plot.Slices, func(slice ops.PlotSlice) api.PlotSlice { return api.PlotSlice(slice) }),
		Boxes:  each(plot.Boxes, func(box ops.PlotBox) api.PlotBox { return api.PlotBox(box) }),
	}
}
