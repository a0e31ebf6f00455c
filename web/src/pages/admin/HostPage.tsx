import { Box } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, useParams } from 'wouter'
import { useApi, usePaged, type Schema } from '@/api'
import { formatMiB, formatNumber, plural } from '@/lib/format'
import { sizeOf, StateBadge } from '@/pages/sandboxes/parts'
import {
  Badge,
  Button,
  Card,
  Details,
  Empty,
  Id,
  Loaded,
  Menu,
  Meter,
  Notice,
  Page,
  PagedTable,
  Stat,
  Table,
  Time,
} from '@/ui'
import { hostName, HostStateBadge, useHostActions } from './hostControls'
import { useTenantName } from './TenantSelect'

interface HostProps {
  host: Schema<'Host'>
}

export function HostPage(): ReactNode {
  const { id } = useParams<{ id: string }>()
  const query = useApi('/v1/admin/hosts/{host}', { path: { host: id } }, { refetchInterval: 3000 })
  return (
    <Page
      title={query.data ? hostName(query.data) : 'Host'}
      crumbs={[{ label: 'Hosts', href: '/admin/hosts' }]}
      description={<Id value={id} />}
      badge={query.data && <HostStateBadge host={query.data} />}
      actions={query.data && <Actions host={query.data} />}
    >
      <Loaded query={query}>
        {(host) => (
          <>
            <Trouble host={host} />
            <div className="stats">
              <Stat label="Running" value={formatNumber(host.counts.running)} />
              <Stat label="Paused" value={formatNumber(host.counts.paused)} />
              <Stat label="Snapshots" value={formatNumber(host.counts.snapshots)} />
              <Stat label="Only on this host" value={formatNumber(host.counts.only_here)} />
            </div>
            <div className="grid-2">
              <Load host={host} />
              <Card title="Machine">
                <Details
                  items={[
                    [
                      'Size',
                      `${plural(host.vcpus, 'vCPU')}, ${formatMiB(host.memory_mib)} of memory, ${formatMiB(host.disk_mib)} of disk`,
                    ],
                    ['Agent version', host.version || null],
                    [
                      'Labels',
                      <span className="row">
                        {Object.entries(host.labels).map(([key, value]) => (
                          <Badge key={key}>
                            {key}={value}
                          </Badge>
                        ))}
                        {Object.keys(host.labels).length === 0 && <span className="muted">None</span>}
                      </span>,
                    ],
                    ['Joined', <Time value={host.joined_at} absolute />],
                    ['Certificate ends', <Time value={host.certificate_expires_at} absolute />],
                  ]}
                />
              </Card>
            </div>
            <Card title="Runtimes" flush>
              <Table
                label="Runtimes"
                rows={host.runtimes}
                rowKey={({ name }) => name}
                empty={<Empty title="It has not said what it can run" />}
                columns={[
                  { header: 'Runtime', cell: ({ name }) => <strong>{name}</strong> },
                  { header: 'Isolation', cell: ({ isolation }) => isolation },
                  {
                    header: 'Capabilities',
                    width: '60%',
                    cell: ({ capabilities }) => (
                      <span className="row">
                        {capabilities.map((one) => (
                          <Badge key={one}>{one}</Badge>
                        ))}
                      </span>
                    ),
                  },
                ]}
              />
            </Card>
            <Sandboxes host={host} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

function Actions({ host }: HostProps): ReactNode {
  const { routine, final } = useHostActions(host)
  return (
    <>
      {routine.map(({ label, icon, disabled, onSelect }, index) => (
        <Button key={index} icon={icon} disabled={disabled} onClick={onSelect}>
          {label}
        </Button>
      ))}
      <Menu label="More actions" items={final} />
    </>
  )
}

function Trouble({ host: { drain, silent_since } }: HostProps): ReactNode {
  return (
    <>
      {silent_since && (
        <Notice tone="danger" title="This host does not answer">
          It has been silent since <Time value={silent_since} absolute />.
        </Notice>
      )}
      {drain?.remaining === 0 && (
        <Notice tone="ok" title="Nothing is only on this host">
          It can be shut down or removed.
        </Notice>
      )}
      {drain && drain.remaining > 0 && (
        <Notice tone="warn" title={`Draining: ${formatNumber(drain.remaining)} yet to leave`}>
          {drain.blockers.map(({ kind, id, reason }) => (
            <p key={id}>
              The {kind} <code>{id}</code> is stuck: {reason}
            </p>
          ))}
        </Notice>
      )}
    </>
  )
}

function Load({ host }: HostProps): ReactNode {
  const { load, reserved, capacity } = host
  return (
    <Card title="Load">
      <Meter label="vCPUs reserved" value={reserved.vcpus} max={capacity.vcpus} />
      <Meter label="Memory reserved" value={reserved.memory_mib} max={capacity.memory_mib} format={formatMiB} />
      {load ? (
        <>
          <Meter
            label="Memory in use"
            value={Math.max(host.memory_mib - load.available_memory_mib, 0)}
            max={host.memory_mib}
            format={formatMiB}
          />
          <Meter
            label="Disk in use"
            value={Math.max(host.disk_mib - load.free_disk_mib, 0)}
            max={host.disk_mib}
            format={formatMiB}
          />
        </>
      ) : (
        <p className="muted">No recent heartbeat says what is in use.</p>
      )}
    </Card>
  )
}

function Sandboxes({ host }: HostProps): ReactNode {
  const tenantName = useTenantName()
  const sandboxes = usePaged('/v1/admin/hosts/{host}/sandboxes', { path: { host: host.id } }, { refetchInterval: 5000 })
  return (
    <Card title="Sandboxes" flush>
      <PagedTable
        label="Sandboxes"
        list={sandboxes}
        rowKey={({ id }) => id}
        empty={<Empty icon={Box} title="No sandboxes on this host" />}
        columns={[
          { header: 'Sandbox', cell: ({ id }) => <Id value={id} /> },
          {
            header: 'Tenant',
            cell: ({ tenant }) => (
              <Link className="truncate" href={`/admin/tenants/${tenant}`}>
                {tenantName(tenant)}
              </Link>
            ),
          },
          {
            header: 'State',
            cell: ({ state, transfer_problem }) => (
              <>
                <StateBadge state={state} />
                {transfer_problem && <p className="field-error wrap">{transfer_problem}</p>}
              </>
            ),
          },
          { header: 'Runtime', wide: true, cell: ({ runtime }) => runtime },
          {
            header: 'Size',
            wide: true,
            cell: (sandbox) => <span className="nowrap">{sizeOf(sandbox)}</span>,
          },
          { header: 'Created', wide: true, align: 'end', cell: (sandbox) => <Time value={sandbox.created_at} /> },
        ]}
      />
    </Card>
  )
}
