package ops

import (
	"encoding/json"
	"regexp"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	// A cell's results may have maxResultBytes together.
	maxResultBytes = 8 << 20
	maxResults     = 1000
	maxForms       = 32
	// maxTableBytes is lower, since a table is decoded into many small values.
	maxTableBytes = 1 << 20

	// maxBlanks allows for kinds of events that only a newer guest knows.
	maxBlanks = 1000

	maxErrorNameBytes = 256
	maxErrorTextBytes = 64 << 10

	tableType = "application/vnd.glovebox.table+json"
)

var colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// CodeEvent is a step in a cell's run. One field is set.
type CodeEvent struct {
	// ExecutionCount says that the cell has begun.
	ExecutionCount uint32
	Stdout, Stderr string
	Result         *CodeResult
	Outcome        *guestv1.CellOutcome
}

// CodeResult is one thing that a cell displayed, in each form that it has.
type CodeResult struct {
	// Main marks the value of the cell's last expression.
	Main                                         bool
	Text, HTML, Markdown, LaTeX, JavaScript, SVG string
	PNG, JPEG, PDF                               []byte
	JSON                                         json.RawMessage
	Table                                        *CodeTable
	Chart                                        *CodeChart
	// Extra has the other forms, by media type.
	Extra map[string]json.RawMessage
}

// CodeTable is the start of a data frame.
type CodeTable struct {
	Columns []string `json:"columns"`
	// IndexColumns counts the first columns, which hold the frame's index.
	IndexColumns int                 `json:"index_columns"`
	Rows         [][]json.RawMessage `json:"rows"`
	TotalRows    int64               `json:"total_rows"`
}

// cellFilter holds a guest's events to the limits that it was told.
type cellFilter struct {
	// These count down.
	outputBytes          [2]int
	results, resultBytes int
	blanks               int

	started, truncated bool
}

func newCellFilter(outputBytes int) cellFilter {
	return cellFilter{outputBytes: [2]int{outputBytes, outputBytes}, results: maxResults, resultBytes: maxResultBytes, blanks: maxBlanks}
}

// take returns the zero event for a message that leaves nothing to show.
func (f *cellFilter) take(message *guestv1.RunCellResponse) (event CodeEvent, err error) {
	withinLimits := true
	switch sent := message.Event.(type) {
	case *guestv1.RunCellResponse_ExecutionCount:
		event.ExecutionCount, withinLimits, f.started = sent.ExecutionCount, !f.started, true
	case *guestv1.RunCellResponse_Stdout:
		event.Stdout, withinLimits = sent.Stdout, spend(&f.outputBytes[stdout], len(sent.Stdout))
	case *guestv1.RunCellResponse_Stderr:
		event.Stderr, withinLimits = sent.Stderr, spend(&f.outputBytes[stderr], len(sent.Stderr))
	case *guestv1.RunCellResponse_Result:
		size := 0
		for kind, value := range sent.Result.GetForms() {
			size += len(kind) + len(value)
		}
		if withinLimits = spend(&f.results, 1) && spend(&f.resultBytes, size); withinLimits {
			event.Result = f.resultOf(sent.Result)
		}
	case *guestv1.RunCellResponse_Outcome:
		event.Outcome = f.outcomeOf(sent.Outcome)
	}
	if !withinLimits || event == (CodeEvent{}) && !spend(&f.blanks, 1) {
		return CodeEvent{}, errMalformedAnswer
	}
	return event, nil
}

func spend(left *int, amount int) bool {
	*left -= amount
	return *left >= 0
}

// resultOf keeps a form that is not what its type says among the extra ones, since any object can make up its own.
func (f *cellFilter) resultOf(sent *guestv1.CellResult) *CodeResult {
	result := &CodeResult{Main: sent.GetMain()}
	for kind, text := range sent.GetForms() {
		switch value := json.RawMessage(text); {
		case result.set(kind, value):
		case len(result.Extra) == maxForms || !json.Valid(value):
			f.truncated = true
		case result.Extra == nil:
			result.Extra = map[string]json.RawMessage{kind: value}
		default:
			result.Extra[kind] = value
		}
	}
	return result
}

func (r *CodeResult) set(kind string, value json.RawMessage) bool {
	texts := map[string]*string{
		"text/plain": &r.Text, "text/html": &r.HTML, "text/markdown": &r.Markdown, "text/latex": &r.LaTeX,
		"application/javascript": &r.JavaScript, "image/svg+xml": &r.SVG,
	}
	files := map[string]*[]byte{"image/png": &r.PNG, "image/jpeg": &r.JPEG, "application/pdf": &r.PDF}
	switch {
	case texts[kind] != nil:
		return json.Unmarshal(value, texts[kind]) == nil
	case files[kind] != nil:
		return json.Unmarshal(value, files[kind]) == nil
	case kind == "application/json":
		return json.Unmarshal(value, &r.JSON) == nil
	case kind == chartType:
		r.Chart = parseChart(value)
		return r.Chart != nil
	case kind == tableType && len(value) <= maxTableBytes:
		var table CodeTable
		if json.Unmarshal(value, &table) != nil || table.Columns == nil || table.Rows == nil || table.IndexColumns < 0 || table.IndexColumns > len(table.Columns) {
			return false
		}
		r.Table = &table
		return true
	default:
		return false
	}
}

func (f *cellFilter) outcomeOf(outcome *guestv1.CellOutcome) *guestv1.CellOutcome {
	outcome.Truncated = outcome.Truncated || f.truncated
	if failure := outcome.Error; failure != nil {
		failure.Name = bounded(failure.Name, maxErrorNameBytes)
		for _, text := range []*string{&failure.Value, &failure.Traceback} {
			*text = colourCodes.ReplaceAllString(bounded(*text, maxErrorTextBytes), "")
		}
	}
	return outcome
}
