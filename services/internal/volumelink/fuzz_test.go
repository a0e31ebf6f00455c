package volumelink

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

func FuzzReadMessage(f *testing.F) {
	message := func(length int) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(length)), make([]byte, length-4)...)
	}
	fuzzseed.Add(f, slices.Concat(message(16), message(24), message(64)), message(65), message(15))
	f.Fuzz(func(t *testing.T, stream []byte) {
		buffer := make([]byte, 64)
		for from := bytes.NewReader(stream); ; {
			read, err := ReadMessage(iotest.HalfReader(from), buffer, ReplyHeaderBytes)
			if len(stream) < ReplyHeaderBytes {
				require.Error(t, err)
				return
			}
			length := int(binary.LittleEndian.Uint32(stream))
			if length < ReplyHeaderBytes || length > min(len(buffer), len(stream)) {
				require.Error(t, err)
				return
			}
			require.NoError(t, err)
			require.Equal(t, stream[:length], read)
			stream = stream[length:]
		}
	})
}

func FuzzCheckMountPaths(f *testing.F) {
	fuzzseed.Add(f, "/mnt/data /mnt/database", "/mnt /mnt/data", "/etcetera /home/../etc", "/run/a")
	f.Fuzz(func(t *testing.T, list string) {
		paths := strings.Split(list, " ")
		if CheckMountPaths(paths) != nil {
			return
		}
		for i, mount := range paths {
			require.True(t, fs.ValidPath(strings.ToValidUTF8(mount[1:], "x")) && mount[0] == '/', mount)
			for _, other := range slices.Concat(paths[:i], paths[i+1:], reserved) {
				below, err := filepath.Rel(other, mount)
				require.NoError(t, err)
				require.False(t, filepath.IsLocal(below), "%q is in %q", mount, other)
			}
		}
	})
}
