package display

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const redrawInterval = 200 * time.Millisecond

// Progress is one line that shows how far a transfer is.
type Progress struct {
	w     io.Writer
	total int64
	began time.Time
	done  atomic.Int64

	stop, stopped chan struct{}
}

// NewProgress begins to draw on w. A total of 0 means that it is not known.
func NewProgress(w io.Writer, total int64) *Progress {
	p := &Progress{w: w, total: total, began: time.Now(), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		for ticks := time.Tick(redrawInterval); ; {
			select {
			case <-ticks:
				p.draw("")
			case <-p.stop:
				p.draw("\n")
				return
			}
		}
	}()
	return p
}

func (p *Progress) draw(end string) {
	done := p.done.Load()
	line := Bytes(done).String()
	if p.total > 0 {
		line += fmt.Sprintf(" of %s (%.0f%%)", Bytes(p.total), 100*float64(done)/float64(p.total))
	}
	rate := Bytes(float64(done) / max(time.Since(p.began), time.Millisecond).Seconds())
	fmt.Fprintf(p.w, "\r%-50s%s", fmt.Sprintf("%s, %s/s", line, rate), end)
}

// Close draws the line for the last time, and returns the bytes that were counted.
func (p *Progress) Close() int64 {
	close(p.stop)
	<-p.stopped
	return p.done.Load()
}

// Reader counts what is read from source.
func (p *Progress) Reader(source io.Reader) io.Reader { return countedReader{source, p} }

// File counts by position, so that a transfer that starts again is shown as such.
func (p *Progress) File(file io.ReaderAt, size int64) *io.SectionReader {
	return io.NewSectionReader(countedFile{file, p}, 0, size)
}

type countedReader struct {
	source   io.Reader
	progress *Progress
}

func (r countedReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	r.progress.done.Add(int64(n))
	return n, err
}

type countedFile struct {
	file     io.ReaderAt
	progress *Progress
}

func (f countedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(buffer, offset)
	f.progress.done.Store(offset + int64(n))
	return n, err
}
