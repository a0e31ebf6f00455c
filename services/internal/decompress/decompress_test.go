package decompress

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestWhatTheUsualProgramsWriteIsRead(t *testing.T) {
	want := strings.Repeat("contents ", 100)
	for _, program := range []string{"gzip", "busybox bzip2", "xz", "zstd"} {
		command := exec.CommandContext(t.Context(), "sh", "-c", program+" -c")
		command.Stdin = strings.NewReader(want)
		raw, err := command.Output()
		require.NoError(t, err, program)

		got, err := read(raw)
		require.NoError(t, err, program)
		assert.Equal(t, want, got, program)
		_, err = read(raw[:len(raw)-8])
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
