//go:build deploy

package deploy

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stepsForTheArchive returns them as the manual has them.
func stepsForTheArchive(t *testing.T) string {
	page, err := os.ReadFile("../../docs/install.md")
	require.NoError(t, err)
	steps := regexp.MustCompile("(?s)## The archive.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, steps)
	return string(steps[1])
}

func TestAnInstallationOutlivesAnUpgradeARebootAndAPurge(t *testing.T) {
	m := newMachine(t)
	m.run(t, "cd /dist; sha256sum --check SHA256SUMS")
	require.Contains(t, m.run(t, installPackage), "Glovebox is running")

	m.profile = "source /var/lib/glovebox-local/env"
	require.Equal(t, "42", m.run(t, "echo 'print(6 * 7)' | glovebox run python3 -"))
	assert.Regexp(t, `(?s)\bbase\b.*\bcode\b|\bcode\b.*\bbase\b`, m.run(t, "glovebox templates ls"))
	assert.NotContains(t, m.run(t, "cat /var/lib/glovebox-local/welcome"), "emulated")
	assert.Equal(t, "600\n600", m.run(t, "stat -c %a /var/lib/glovebox-local/{env,welcome}"))
	journal := m.run(t, "journalctl --sync; journalctl --unit glovebox")
	assert.Contains(t, journal, "Glovebox is ready")
	assert.NotContains(t, journal, m.run(t, "echo $GLOVEBOX_API_KEY"))

	version := m.run(t, "dpkg-query --show --showformat '${Version}' glovebox")
	for _, script := range []string{"gloveboxd --version", "glovebox admin hosts ls", "tar -xf /dist/*-cli-*-linux-amd64.tar.gz -C /tmp; /tmp/*-cli-*/glovebox --version"} {
		assert.Contains(t, m.run(t, script), " "+version)
	}
	assert.Contains(t, m.run(t, "cat /usr/share/doc/glovebox/docs/configuration.md"), "GLOVEBOX_")
	notices := m.run(t, "cat /usr/share/doc/glovebox/THIRD-PARTY-NOTICES")
	for _, work := range []string{"gvisor.dev/gvisor", "github.com/jackc/pgx", "react, in the dashboard", "glibc", "source package linux 6", "GNU GENERAL PUBLIC LICENSE"} {
		assert.Regexp(t, work, notices)
	}

	t.Log("An upgrade keeps settings, and sandboxes run on")
	sandbox := m.newWitness(t)
	const mainPID = "systemctl show --property MainPID glovebox"
	before := m.run(t, "echo '# mine' >>/etc/glovebox/local.env; "+mainPID)
	m.run(t, installPackage)
	require.NotEqual(t, before, m.run(t, mainPID))
	assert.Equal(t, "# mine", m.run(t, "tail -n 1 /etc/glovebox/local.env"))
	sandbox.requireRunning(t)

	t.Log("A reboot pauses them")
	m.reboot(t)
	sandbox.requirePausedThenResume(t)

	t.Log("So does a purge, after which the archive takes the data over")
	assert.Contains(t, m.run(t, "apt-get purge --yes glovebox"), "data in /var/lib/glovebox-local is kept")
	m.profile = ""
	assert.Empty(t, m.run(t, "find /etc /usr/{bin,lib/systemd,lib/sysusers.d} -name '*glovebox*'; ! grep glovebox-local /proc/mounts"))
	m.run(t, "cd /dist\n"+stepsForTheArchive(t))
	m.profile = "source /var/lib/glovebox-local/env; PATH=$PATH:/usr/local/bin"
	sandbox.requirePausedThenResume(t)
	assert.Equal(t, "42", m.run(t, "glovebox run python3 -c 'print(6 * 7)'"))
}
