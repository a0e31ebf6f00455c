package display

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Bytes is a size, which shows with a unit.
type Bytes int64

func (b Bytes) String() string {
	if b < 1<<10 {
		return fmt.Sprintf("%d B", int64(b))
	}
	size, units := float64(b)/(1<<10), "KMGTPE"
	for ; size >= 1<<10; units = units[1:] {
		size /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// Table writes rows in columns, below a header unless that is empty.
func Table(w io.Writer, header []string, rows [][]any) error {
	buffered := bufio.NewWriter(w)
	columns := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	if len(header) > 0 {
		fmt.Fprintln(columns, strings.Join(header, "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = cmp.Or(Line(cell(reflect.ValueOf(value))), "-")
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

func cell(value reflect.Value) string {
	if value = reflect.Indirect(value); !value.IsValid() {
		return ""
	}
	var parts []string
	switch moment, isTime := value.Interface().(time.Time); {
	case isTime && moment.IsZero():
	case isTime:
		return moment.Local().Format(time.DateTime)
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			parts = append(parts, cell(item))
		}
	case value.Kind() == reflect.Map:
		for key, item := range value.Seq2() {
			parts = append(parts, cell(key)+"="+cell(item))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprint(value)
	}
	return strings.Join(parts, ",")
}
