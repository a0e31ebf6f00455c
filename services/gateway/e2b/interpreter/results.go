package interpreter

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

// The keys of extra that say what a result has left out.
const (
	totalRowsKey      = "data_total_rows"
	chartTruncatedKey = "chart_truncated"
)

type resultLine struct {
	Type       string                     `json:"type"`
	Main       bool                       `json:"is_main_result"`
	Text       *string                    `json:"text,omitempty"`
	HTML       string                     `json:"html,omitempty"`
	Markdown   string                     `json:"markdown,omitempty"`
	SVG        string                     `json:"svg,omitempty"`
	PNG        []byte                     `json:"png,omitempty"`
	JPEG       []byte                     `json:"jpeg,omitempty"`
	PDF        []byte                     `json:"pdf,omitempty"`
	LaTeX      string                     `json:"latex,omitempty"`
	JSON       json.RawMessage            `json:"json,omitempty"`
	JavaScript string                     `json:"javascript,omitempty"`
	Data       json.RawMessage            `json:"data,omitempty"`
	Chart      object                     `json:"chart,omitempty"`
	Extra      map[string]json.RawMessage `json:"extra,omitempty"`
}

func resultOf(result *ops.CodeResult) resultLine {
	line := resultLine{
		Type: "result", Main: result.Main, HTML: result.HTML, Markdown: result.Markdown, SVG: result.SVG,
		PNG: result.PNG, JPEG: result.JPEG, PDF: result.PDF, LaTeX: result.LaTeX, JSON: result.JSON, JavaScript: result.JavaScript,
		Extra: map[string]json.RawMessage{},
	}
	maps.Copy(line.Extra, result.Extra)
	if result.Text != "" {
		line.Text = new(unquoted(result.Text))
	}
	if table := result.Table; table != nil {
		if line.Data = byColumn(table); table.TotalRows > int64(len(table.Rows)) {
			line.Extra[totalRowsKey] = strconv.AppendInt(nil, table.TotalRows, 10)
		}
	}
	if chart := result.Chart; chart != nil {
		if line.Chart = chartOf(chart); chart.Truncated {
			line.Extra[chartTruncatedKey] = json.RawMessage("true")
		}
	}
	return line
}

func unquoted(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '\'' || text[0] == '"') {
		return text[1:last]
	}
	return text
}

// byColumn gives each of a frame's own columns as a list, in their order. It returns nil for a table that is not one.
func byColumn(table *ops.CodeTable) json.RawMessage {
	if slices.ContainsFunc(table.Rows, func(row []json.RawMessage) bool { return len(row) != len(table.Columns) }) {
		return nil
	}
	data := []byte("{")
	for column := table.IndexColumns; column < len(table.Columns); column++ {
		values := make([]json.RawMessage, len(table.Rows))
		for i, row := range table.Rows {
			values[i] = row[column]
		}
		pair, _ := json.Marshal(map[string]any{table.Columns[column]: values}) // All of it was JSON before.
		if len(data) > 1 {
			data = append(data, ',')
		}
		data = append(data, pair[1:len(pair)-1]...)
	}
	return append(data, '}')
}
