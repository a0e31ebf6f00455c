//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// settingsOf returns the variables that a command of gloveboxd reads. It would pass over any other in silence.
func settingsOf(t *testing.T, command string) (names []string) {
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	help, err := exec.Command(program, command, "--help").Output()
	require.NoError(t, err)
	for _, flag := range regexp.MustCompile(`(?m)^ +--([a-z0-9-]+)`).FindAllStringSubmatch(string(help), -1) {
		names = append(names, "GLOVEBOX_"+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")))
	}
	return names
}

func TestTheUnitsFilesNameRealSettings(t *testing.T) {
	for file, command := range map[string]string{
		"installation.env": "scheduler", "scheduler.env": "scheduler", "gateway.env": "gateway", "agent.env": "agent", "glovebox-agent.service": "agent",
		"local.env": "dev",
	} {
		text, err := os.ReadFile("../../deploy/systemd/" + file)
		require.NoError(t, err)
		named := regexp.MustCompile(`GLOVEBOX_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, named, file)
		assert.Subset(t, settingsOf(t, command), named, file)
	}
}
