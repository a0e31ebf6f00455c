package interpreter

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

// object is a part of a chart. Clients need every key of its kind, even with no value.
type object map[string]any

// unitPattern finds the unit in such as "Time (s)" or "Mass [kg]".
var unitPattern = regexp.MustCompile(`\s\(([^()]+)\)|\[([^\[\]]+)\]`)

func chartOf(chart *ops.CodeChart) object {
	plots := make([]object, len(chart.Plots))
	for i, plot := range chart.Plots {
		plots[i] = plotOf(plot)
	}
	switch len(plots) {
	case 0:
		return nil
	case 1:
		plots[0]["title"] = cmp.Or(chart.Plots[0].Title, chart.Title)
		return plots[0]
	default:
		return object{"type": "superchart", "title": chart.Title, "elements": plots}
	}
}

func plotOf(plot ops.CodePlot) object {
	shown, elements := object{"type": plot.Kind, "title": plot.Title}, []any{}
	// For clients x is always the axis that names the bars or boxes.
	x, y := plot.X, plot.Y
	if plot.Horizontal {
		x, y = y, x
	}
	switch plot.Kind {
	case "line", "scatter":
		shown.addAxis("x", x, true)
		shown.addAxis("y", y, true)
		for i, series := range plot.Series {
			series.Label = cmp.Or(series.Label, map[string]string{"line": "Line ", "scatter": "Group "}[plot.Kind]+strconv.Itoa(i))
			elements = append(elements, series)
		}
	case "bar":
		shown.addAxis("x", x, false)
		shown.addAxis("y", y, false)
		for _, bar := range plot.Bars {
			elements = append(elements, object{"label": bar.Label, "group": cmp.Or(bar.Group, "Group 0"), "value": decimal(bar.Value)})
		}
	case "box":
		shown["type"] = "box_and_whisker"
		shown.addAxis("x", x, false)
		shown.addAxis("y", y, false)
		for _, box := range plot.Boxes {
			elements = append(elements, boxOf(box))
		}
	case "pie":
		for _, slice := range plot.Slices {
			elements = append(elements, object{"label": slice.Label, "angle": decimal(slice.Angle), "radius": decimal(slice.Radius)})
		}
	default:
		shown["type"] = "unknown"
	}
	shown["elements"] = elements
	return shown
}

func boxOf(box ops.PlotBox) object {
	outliers := make([]json.Number, len(box.Outliers))
	for i, value := range box.Outliers {
		outliers[i] = decimal(value)
	}
	return object{
		"label": box.Label, "min": decimal(box.Min), "first_quartile": decimal(box.FirstQuartile), "median": decimal(box.Median),
		"third_quartile": decimal(box.ThirdQuartile), "max": decimal(box.Max), "outliers": outliers,
	}
}

// decimal writes even a whole number so that Python reads a float, which the client's types promise.
func decimal(value float64) json.Number {
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

func (o object) addAxis(name string, axis ops.PlotAxis, withTicks bool) {
	o[name+"_label"], o[name+"_unit"] = nil, nil
	if axis.Label != "" {
		o[name+"_label"] = axis.Label
	}
	if match := unitPattern.FindStringSubmatch(axis.Label); match != nil {
		o[name+"_unit"] = match[1] + match[2]
	}
	if withTicks {
		o[name+"_scale"], o[name+"_ticks"], o[name+"_tick_labels"] = axis.Scale, axis.Ticks, axis.TickLabels
	}
}
