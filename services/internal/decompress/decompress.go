// Package decompress reads an archive that may be compressed. Its first bytes say how, since names and media types are
// often wrong.
package decompress

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/therootcompany/xz"

	"github.com/glovebox/glovebox/services/internal/padding"
)

// maxWindowBytes bounds the memory that an archive can ask for. It is enough for the highest usual settings.
const maxWindowBytes = 128 << 20

// Read gives consume the contents of a stream that is plain, or in gzip, bzip2, xz or zstd. Every failure to read it
// goes through explain, so that a damaged archive is not taken for a fault of the consumer.
func Read(raw io.Reader, explain func(error) error, consume func(io.Reader) error) error {
	buffered := bufio.NewReaderSize(raw, 256<<10)
	start, err := buffered.Peek(len(bzip2Start))
	if failed(err) {
		return explain(err)
	}
	var plain io.Reader
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
		var first *gzip.Reader
		if first, err = gzip.NewReader(buffered); err == nil {
			plain = padding.Gzip(buffered, first)
		}
	case isBzip2(start):
		plain, err = padded{bzip2.NewReader(buffered), buffered, errNoMoreBzip2}, nil
	case bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")):
		plain, err = xz.NewReader(buffered, maxWindowBytes)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes)); err == nil {
			defer decoder.Close()
			plain = padded{decoder, buffered, zstd.ErrMagicMismatch}
		}
	default:
		plain, err = buffered, nil
	}
	if err != nil {
		return explain(err)
	}
	return consume(Explained(plain, explain))
}

// bzip2Start has any digit in place of the 9. It includes the first block's mark, since a plain tar begins with the name
// of a file, which may well begin with BZh.
const bzip2Start = "BZh91AY&SY"

func isBzip2(start []byte) bool {
	return len(start) == len(bzip2Start) && string(start[:3]) == bzip2Start[:3] && string(start[4:]) == bzip2Start[4:]
}

const errNoMoreBzip2 = bzip2.StructuralError("bad magic value in continuation file")

// padded is for a decoder that cannot stop between streams, and so takes padding for another with a bad header.
type padded struct {
	decoder   io.Reader
	source    *bufio.Reader
	badHeader error
}

func (p padded) Read(buffer []byte) (int, error) {
	n, err := p.decoder.Read(buffer)
	if errors.Is(err, p.badHeader) {
		err = cmp.Or(padding.Skip(p.source), err)
	}
	return n, err
}

// Explained returns a reader whose failures go through explain.
func Explained(reader io.Reader, explain func(error) error) io.Reader {
	return explained{reader, explain}
}

type explained struct {
	io.Reader
	explain func(error) error
}

func (e explained) Read(buffer []byte) (int, error) {
	n, err := e.Reader.Read(buffer)
	if failed(err) {
		err = e.explain(err)
	}
	return n, err
}

func failed(err error) bool {
	return err != nil && err != io.EOF //nolint:errorlint // A reader's end is never wrapped.
}
