package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACopyToADescriptorAddsToItsFile(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	_, err = log.WriteString("old, ")
	require.NoError(t, err)
	require.NoError(t, saveFile(fmt.Sprintf("/dev/fd/%d", log.Fd()), strings.NewReader("new"), 0o600))
	contents, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Equal(t, "old, new", string(contents))
}
