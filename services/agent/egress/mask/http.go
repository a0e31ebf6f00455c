package mask

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Request makes a request ask for an answer that can be masked: whole, and in no compression but gzip.
func Request(r *http.Request) {
	encoding := "identity"
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	r.Header.Set("Accept-Encoding", encoding)
	// With ranges, an echo could be fetched a byte at a time.
	for _, name := range []string{"Range", "If-Range", "Request-Range", "Sec-Websocket-Extensions", "Grpc-Accept-Encoding"} {
		r.Header.Del(name)
	}
}

// ErrEncoding means that an answer cannot be read, and so must not be passed on.
var ErrEncoding = errors.New("the answer's encoding cannot be masked")

// Response hides secrets in an answer's headers, body and trailers, or in the frames of a WebSocket. It decompresses the body.
func Response(m *Masker, response *http.Response) error {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	m.header(response.Header)
	m.header(response.Trailer)
	response.Header.Del("Accept-Ranges")
	if response.StatusCode == http.StatusSwitchingProtocols {
		socket, writable := response.Body.(io.ReadWriteCloser)
		if !writable || !strings.EqualFold(response.Header.Get("Upgrade"), "websocket") {
			return ErrEncoding
		}
		response.Status = "101 Switching Protocols" // This one is passed on in the upstream's own words.
		response.Body = struct {
			io.Reader
			io.WriteCloser
		}{m.Frames(socket), socket}
		return nil
	}
	var source io.Reader = response.Body
	switch encoding {
	case "", "identity":
	case "gzip", "x-gzip", "deflate":
		source = &decompressor{compressed: response.Body, zlib: encoding == "deflate"}
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength = -1
	default:
		return ErrEncoding
	}
	response.Body = &body{m.Reader(source), response.Body, func() { m.header(response.Trailer) }}
	return nil
}

// header also drops a field with a secret in its name, where the case of letters has been lost.
func (m *Masker) header(header http.Header) {
	for name, values := range header {
		for i, value := range values {
			values[i] = m.String(value)
		}
		if slices.ContainsFunc(m.patterns, func(pattern []byte) bool {
			return len(pattern) >= minEncodedBytes && len(pattern) <= len(name) && bytes.Contains(bytes.ToLower([]byte(name)), bytes.ToLower(pattern))
		}) {
			delete(header, name)
		}
	}
}

type body struct {
	io.Reader
	io.Closer
	atEnd func()
}

func (b *body) Read(buffer []byte) (int, error) {
	n, err := b.Reader.Read(buffer)
	if err == io.EOF {
		b.atEnd()
	}
	return n, err
}

// decompressor waits for the first read, so that headers are passed on before the body has begun.
type decompressor struct {
	compressed io.Reader
	zlib       bool
	plain      io.Reader
}

func (d *decompressor) Read(buffer []byte) (n int, err error) {
	if d.plain == nil {
		var plain io.Reader
		if d.zlib {
			plain, err = zlib.NewReader(d.compressed)
		} else {
			plain, err = gzip.NewReader(d.compressed)
		}
		if err != nil {
			return 0, err
		}
		d.plain = plain
	}
	if n, err = d.plain.Read(buffer); err == io.EOF { //nolint:errorlint // A wrapped EOF is no clean end.
		// Trailers arrive only at the very end.
		if _, end := io.ReadFull(d.compressed, make([]byte, 1)); end != io.EOF {
			err = ErrEncoding
		}
	}
	return n, err
}
