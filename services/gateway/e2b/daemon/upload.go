package daemon

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	metadataHeader   = "x-metadata-"
	maxMetadataBytes = 4096
	maxParts         = 10_000
	maxPathBytes     = 4095
)

// formEscapes undoes what a form does to a file's name.
var formEscapes = strings.NewReplacer("%22", `"`, "%0D", "\r", "%0A", "\n")

type writtenFile struct {
	Name     string            `json:"name"`
	Type     string            `json:"type"`
	Path     string            `json:"path"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// upload writes each file atomically, but those before a failure stay.
func (q request) upload(w http.ResponseWriter, r *http.Request) error {
	metadata, err := metadataOf(r.Header)
	if err != nil {
		return err
	}
	attributes := map[string]string{}
	for key, value := range metadata {
		attributes[metadataPrefix+key] = value
	}
	var files []writtenFile
	err = eachFile(r, func(name string, content ops.Upload) error {
		recorded := action("file.upload", q.about(name))
		return q.gate.Do(r.Context(), q.Caller, auth.FilesWrite, recorded, func(ctx context.Context) error {
			counted := &countingReader{Reader: content.Body}
			content.Body = counted
			absolute, err := q.gate.Ops.UploadWithAttributes(ctx, q.Who, q.file(name), attributes, content)
			recorded.Details["bytes"] = counted.count.Load()
			files = append(files, writtenFile{path.Base(absolute), "file", absolute, metadata})
			return err
		})
	})
	if err == nil {
		edge.WriteJSON(w, http.StatusOK, files)
	}
	return err
}

type countingReader struct {
	io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.count.Add(int64(n))
	return n, err
}

func metadataOf(header http.Header) (map[string]string, error) {
	metadata, size := map[string]string{}, 0
	for name, values := range header {
		key, found := strings.CutPrefix(strings.ToLower(name), metadataHeader)
		if !found {
			continue
		}
		if key == "" || len(values) > 1 || strings.ContainsFunc(values[0], func(c rune) bool { return c < ' ' || c > '~' }) {
			return nil, invalid("the metadata %.100q needs a key, and one value in printable ASCII; keys ignore case", key)
		}
		metadata[key], size = values[0], size+len(metadataPrefix)+len(key)+len(values[0])
	}
	if size > maxMetadataBytes {
		return nil, invalid("the metadata has %d bytes, and the most is %d", size, maxMetadataBytes)
	}
	return metadata, nil
}

// eachFile calls write for each file in a request's body, of which there is at least one.
func eachFile(r *http.Request, write func(name string, content ops.Upload) error) error {
	body := ops.Upload{Body: r.Body, Length: r.ContentLength}
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	isForm := kind == "multipart/form-data"
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		if isForm {
			// What lies between its files reaches no disk, so nothing would bound its unpacking.
			return invalid("a form cannot be gzipped; send each file as application/octet-stream")
		}
		unpacked, err := gzip.NewReader(r.Body)
		if err != nil {
			return invalid("the body is not gzip, as Content-Encoding says")
		}
		body = ops.Upload{Body: unpacked, Length: -1}
	default:
		return invalid("the encoding %.40q is not supported; send gzip, or none", encoding)
	}
	name := r.URL.Query().Get("path")
	switch {
	case isForm:
		return eachPart(multipart.NewReader(body.Body, parameters["boundary"]), name, write)
	case kind != "application/octet-stream":
		return invalid("send multipart/form-data or application/octet-stream, not %.100q", kind)
	case name == "":
		return invalid("give the file's path in the query")
	default:
		return write(name, body)
	}
}

func eachPart(form *multipart.Reader, onlyName string, write func(string, ops.Upload) error) error {
	files := 0
	for range maxParts + 1 {
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF && files > 0: // A form that is cut short gives a wrapped one.
			return nil
		case errors.Is(err, io.EOF) && files == 0:
			return invalid("the form has no part named file")
		case err != nil:
			return invalid("the form cannot be read: %.200s", err.Error())
		case part.FormName() != "file":
			continue
		}
		// The part's own FileName would drop the directories.
		_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		name := cmp.Or(onlyName, formEscapes.Replace(parameters["filename"]))
		switch files++; {
		case name == "" || len(name) > maxPathBytes:
			return invalid("a file needs a path of at most %d bytes, in the query or as its part's filename", maxPathBytes)
		case onlyName != "" && files > 1:
			return invalid("the query names one path, but the form has several files; only the first was written")
		}
		if err := write(name, ops.Upload{Body: part, Length: -1}); err != nil {
			return err
		}
	}
	return invalid("a form has at most %d parts; send the rest in another", maxParts)
}
