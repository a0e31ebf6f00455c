// Package padding passes over the zeros that follow a compressed stream. BSD's tar, as on macOS, fills what it writes
// to a pipe with them, up to a whole block.
package padding

import (
	"bufio"
	"io"
)

// Skip reads the zeros that come next. It returns io.EOF if nothing else follows.
func Skip(source *bufio.Reader) error {
	for {
		if next, err := source.ReadByte(); err != nil {
			return err
		} else if next != 0 {
			return source.UnreadByte()
		}
	}
}

// GzipReader is the Reader of either gzip package.
type GzipReader interface {
	io.Reader
	Multistream(ok bool)
	Reset(source io.Reader) error
}

// Gzip returns the contents of every member in source, whose first header the reader has just read.
func Gzip(source *bufio.Reader, reader GzipReader) io.Reader {
	reader.Multistream(false)
	return &members{source: source, reader: reader}
}

type members struct {
	source *bufio.Reader
	reader GzipReader
	end    error
}

func (m *members) Read(buffer []byte) (n int, _ error) {
	for n == 0 && len(buffer) > 0 && m.end == nil {
		if n, m.end = m.reader.Read(buffer); m.end != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
			break
		}
		if m.end = Skip(m.source); m.end == nil {
			m.end = m.reader.Reset(m.source)
			m.reader.Multistream(false)
		}
	}
	return n, m.end
}
