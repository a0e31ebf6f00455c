//go:build deploy

package deploy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// setUpUnits is docs/systemd.md's steps, with the distribution's own Postgres and Redis.
const setUpUnits = `
[[ $(pg_lsclusters --no-header) ]] || pg_createcluster "$(ls -v /usr/lib/postgresql | tail -n 1)" main -- --no-sync
systemctl daemon-reload
systemctl enable --now postgresql redis-server
runuser -u postgres -- psql -c "CREATE ROLE glovebox LOGIN CREATEROLE PASSWORD 'test'" -c 'CREATE DATABASE glovebox OWNER glovebox'
cat >>/etc/glovebox/installation.env <<END
GLOVEBOX_DATABASE_URL=postgres://glovebox:test@127.0.0.1/glovebox
GLOVEBOX_REDIS_URL=redis://127.0.0.1
GLOVEBOX_TEMPLATES=base
END
truncate --size 16G /host.xfs
mkfs.xfs -q /host.xfs
echo '/host.xfs /var/lib/glovebox-host xfs loop' >>/etc/fstab
systemctl daemon-reload
mount --mkdir /var/lib/glovebox-host
systemctl enable --now glovebox-scheduler glovebox-gateway glovebox-agent`

func TestWithAUnitForEachServiceARestartKeepsSandboxesAndARebootPausesThem(t *testing.T) {
	m := newMachine(t)
	m.run(t, "systemctl mask glovebox; "+installPackage)
	m.run(t, "[[ ! -e /var/lib/glovebox-local ]]"+setUpUnits)
	m.profile = "export GLOVEBOX_URL=http://127.0.0.1:8080 GLOVEBOX_ADMIN_KEY=$(</var/lib/glovebox/admin-key)"
	m.await(t, "glovebox admin hosts ls | grep -ow ready", "ready")
	m.profile += " GLOVEBOX_API_KEY=" + m.run(t, "glovebox admin keys create --name test --tenant $(glovebox admin tenants create test)")
	// The host has no capacity until its first heartbeat.
	m.await(t, "glovebox run echo up", "up")
	sandbox := m.newWitness(t)

	mainPIDs := func() (pids []string) {
		for _, unit := range []string{"scheduler", "gateway", "agent"} {
			pids = append(pids, m.run(t, "systemctl show --property MainPID glovebox-"+unit))
		}
		return pids
	}
	before := mainPIDs()
	// This is the last step of an upgrade.
	m.run(t, "dpkg-reconfigure glovebox")
	for _, pid := range mainPIDs() {
		require.NotContains(t, before, pid)
	}
	sandbox.requireRunning(t)
	m.run(t, "systemctl kill --signal KILL glovebox-agent")
	sandbox.requireRunning(t)

	m.reboot(t)
	sandbox.requirePausedThenResume(t)
}
