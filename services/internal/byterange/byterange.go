// Package byterange answers a download with a file, or with the one range of it that was asked for. Unlike
// http.ServeContent, it refuses with a problem, and never ignores a range.
package byterange

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// Serve returns an error only before it has begun to answer.
func Serve(w http.ResponseWriter, r *http.Request, content io.ReadSeeker, size int64) (err error) {
	status, length := http.StatusOK, size
	if header := r.Header.Get("Range"); header != "" {
		var start int64
		if start, length, err = parse(header, size); err != nil {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes */%d", size))
			return err
		}
		if _, err := content.Seek(start, io.SeekStart); err != nil {
			return err
		}
		status = http.StatusPartialContent
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, start+length-1, size))
	}
	w.Header().Set("Accept-Ranges", "bytes")
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	w.WriteHeader(status)
	if r.Method == http.MethodHead {
		return nil
	}
	if _, err := io.CopyN(w, content, length); err != nil {
		panic(http.ErrAbortHandler) // The file shrank or the caller left. A short body must not pass for the file.
	}
	return nil
}

// parse reads a Range header that names one range. Its end may lie past the file's, as HTTP allows.
func parse(header string, size int64) (start, length int64, err error) {
	spec, inBytes := strings.CutPrefix(header, "bytes=")
	from, to, dashed := strings.Cut(strings.TrimSpace(spec), "-")
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(to, 10, 63)
	end := size
	switch {
	case inBytes && from == "" && lastErr == nil:
		start = max(0, size-int64(last))
	case inBytes && dashed && firstErr == nil && to == "":
		start = int64(first)
	case inBytes && firstErr == nil && lastErr == nil && first <= last:
		start, end = int64(first), min(size-1, int64(last))+1
	default:
		return 0, 0, problem.New(problem.InvalidRange, "give one range, such as bytes=0-99, bytes=100- or bytes=-100")
	}
	if start >= end {
		return 0, 0, problem.New(problem.InvalidRange, "the range holds none of the file's %d bytes", size)
	}
	return start, end - start, nil
}
