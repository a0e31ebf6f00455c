package audit

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// CSVHeader is the first line of an export as CSV.
const CSVHeader = "sequence,id,time,action,outcome,code,actor,delegators,sandbox,trace_id,source_address,details,hash\r\n"

// CSV returns the event as a line of RFC 4180. No cell can be taken for a formula.
func (e Event) CSV() string {
	cells := []string{
		strconv.FormatInt(e.Sequence, 10), e.ID, e.Time.Format(time.RFC3339Nano), e.Action, string(e.Outcome), e.Code, e.Actor,
		strings.Join(e.Delegators, " "), e.SandboxID, e.TraceID, e.SourceAddress, string(e.Details), e.Hash.String(),
	}
	for i, cell := range cells {
		first, _ := utf8.DecodeRuneInString(cell)
		if cell != "" && first != '{' && !unicode.IsLetter(first) && !unicode.IsDigit(first) {
			cell = "'" + cell
		}
		cells[i] = `"` + escapes.Replace(cell) + `"`
	}
	return strings.Join(cells, ",") + "\r\n"
}

// escapes also hides the semicolon, at which spreadsheets of many locales split a line whatever its quotes. In the JSON
// of the details one can stand only inside a string, so their meaning is kept.
var escapes = strings.NewReplacer(`"`, `""`, ";", `\u003b`)
