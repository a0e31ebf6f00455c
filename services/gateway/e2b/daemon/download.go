package daemon

import (
	"compress/gzip"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/bulk"
)

func (q request) download(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("path")
	recorded, begun := action("file.download", q.about(name)), false
	err := q.gate.DoStream(r.Context(), q.Caller, auth.FilesRead, recorded, func(ctx context.Context) error {
		download, err := q.gate.Ops.DownloadFile(ctx, q.Who, q.file(name), r.Header.Get("Range"))
		if err != nil {
			return err
		}
		defer download.Body.Close()
		begun = true
		// Clients accept several encodings by default, and this one alone when their caller asks for it.
		sent, err := sendFile(w, path.Base(name), download, r.Header.Get("Accept-Encoding") == "gzip")
		if recorded.Details["bytes"], recorded.InPart = sent, sent > 0; err != nil {
			return context.Canceled
		}
		return nil
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // A part must not pass for the whole.
	}
	return err
}

// sendFile answers in a way that no browser will run, since the dashboard shares this origin.
func sendFile(w http.ResponseWriter, name string, download ops.Download, compress bool) (sent int64, err error) {
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Set("Accept-Ranges", "bytes")
	header.Set("Vary", "Accept-Encoding")
	if compress && download.ContentRange == "" && download.Length != 0 {
		header.Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // It fails only for a level that does not exist.
		if sent, err = io.Copy(packer, download.Body); err != nil {
			return sent, err
		}
		return sent, packer.Close()
	}
	if download.Length >= 0 {
		header.Set("Content-Length", strconv.FormatInt(download.Length, 10))
	}
	if download.ContentRange != "" {
		header.Set("Content-Range", download.ContentRange)
		w.WriteHeader(http.StatusPartialContent)
	}
	return bulk.Copy(w, download.Body)
}
