package decompress

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

var errExplained = errors.New("explained")

func read(raw []byte) (text string, err error) {
	err = Read(bytes.NewReader(raw), func(error) error { return errExplained }, func(plain io.Reader) error {
		contents, err := io.ReadAll(plain)
		text = string(contents)
		return err
	})
	return text, err
}

var programs = []string{"gzip", "busybox bzip2", "xz", "zstd"}

func compress(t testing.TB, program, text string) []byte {
	command := exec.CommandContext(t.Context(), "sh", "-c", program+" -c")
	command.Stdin = strings.NewReader(text)
	raw, err := command.Output()
	require.NoError(t, err, program)
	return raw
}

func TestWhatTheUsualProgramsWriteIsRead(t *testing.T) {
	want := strings.Repeat("contents ", 100)
	for _, program := range programs {
		raw := compress(t, program, want)
		got, err := read(raw)
		require.NoError(t, err, program)
		assert.Equal(t, want, got, program)
		_, err = read(raw[:len(raw)-8])
		assert.ErrorIs(t, err, errExplained, program)
	}
}

func TestZerosAfterAStreamArePassedOver(t *testing.T) {
	for _, program := range programs {
		raw := append(compress(t, program, "first, "), compress(t, program, "second")...)
		raw = append(raw, make([]byte, 10240-len(raw))...) // As BSD's tar writes to a pipe.
		got, err := read(raw)
		require.NoError(t, err, program)
		assert.Equal(t, "first, second", got, program)
		_, err = read(append(raw, "something else"...))
		assert.ErrorIs(t, err, errExplained, program)
	}
}

func TestAPlainStreamIsLeftAlone(t *testing.T) {
	for _, want := range []string{"", "a", "BZhang/notes.txt"} {
		got, err := read([]byte(want))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func FuzzRead(f *testing.F) {
	var seeds [][]byte
	for _, program := range []string{"gzip", "busybox bzip2 -1", "xz -0", "zstd --zstd=wlog=10"} { // Small windows are quick.
		seeds = append(seeds, compress(f, program, strings.Repeat("contents, 0123456789 ", 20)))
	}
	fuzzseed.Add(f, seeds...)
	f.Fuzz(func(t *testing.T, raw []byte) {
		head := func(from io.Reader) (text []byte, err error) {
			err = Read(from, func(error) error { return errExplained }, func(plain io.Reader) (err error) {
				text, err = io.ReadAll(io.LimitReader(plain, 1<<20))
				return err
			})
			return text, err
		}
		text, err := head(bytes.NewReader(raw))
		if err != nil {
			require.Equal(t, errExplained, err)
			return
		}
		again, err := head(iotest.OneByteReader(bytes.NewReader(raw)))
		require.NoError(t, err)
		require.True(t, bytes.Equal(text, again), "how the bytes arrive must not matter")
	})
}
