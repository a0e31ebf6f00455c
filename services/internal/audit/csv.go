package audit

import (
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/csvline"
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
		cells[i] = separators.Replace(cell)
	}
	return csvline.Of(cells...)
}

// separators hides the semicolon, after which csvline may add a character. In the JSON of the details one can stand
// only inside a string, so their meaning is kept.
var separators = strings.NewReplacer(";", `\u003b`)
