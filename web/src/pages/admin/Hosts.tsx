import { Plus, Server } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { usePaged, type Schema } from '@/api'
import { formatMiB, formatNumber } from '@/lib/format'
import { Badge, Button, Card, Empty, Menu, Meter, openDialog, Page, PagedTable, Tabs } from '@/ui'
import { hostName, HostStateBadge, useHostActions } from './hostControls'
import { CreateJoinToken, JoinTokens } from './JoinTokens'

export function Hosts(): ReactNode {
  return (
    <Page
      title="Hosts"
      description="The machines that run sandboxes."
      actions={
        <Button
          variant="primary"
          icon={Plus}
          onClick={() => openDialog((close) => <CreateJoinToken onClose={close} />)}
        >
          Add host
        </Button>
      }
    >
      <Tabs
        label="Fleet"
        tabs={[
          { id: 'hosts', label: 'Hosts', content: <HostTable /> },
          { id: 'tokens', label: 'Join tokens', content: <JoinTokens /> },
        ]}
      />
    </Page>
  )
}

function HostTable(): ReactNode {
  const hosts = usePaged('/v1/admin/hosts', undefined, { refetchInterval: 5000 })
  return (
    <Card flush>
      <PagedTable
        label="Hosts"
        list={hosts}
        rowKey={(host) => host.id}
        empty={
          <Empty icon={Server} title="No hosts yet">
            No sandbox can start until one joins.
          </Empty>
        }
        columns={[
          {
            header: 'Host',
            cell: (host) => (
              <Link className="strong wrap" href={`/admin/hosts/${host.id}`}>
                {hostName(host)}
              </Link>
            ),
          },
          { header: 'State', cell: (host) => <HostStateBadge host={host} /> },
          {
            header: 'Runtimes',
            wide: true,
            cell: ({ runtimes }) => (
              <span className="row">
                {runtimes.map(({ name }) => (
                  <Badge key={name}>{name}</Badge>
                ))}
              </span>
            ),
          },
          { header: 'Running', align: 'end', cell: ({ counts }) => formatNumber(counts.running) },
          {
            header: 'vCPUs reserved',
            wide: true,
            cell: (host) => (
              <Meter compact label="vCPUs reserved" value={host.reserved.vcpus} max={host.capacity.vcpus} />
            ),
          },
          {
            header: 'Memory reserved',
            wide: true,
            cell: (host) => (
              <Meter
                compact
                label="Memory reserved"
                value={host.reserved.memory_mib}
                max={host.capacity.memory_mib}
                format={formatMiB}
              />
            ),
          },
          {
            header: 'Free memory',
            wide: true,
            align: 'end',
            cell: ({ load }) => (load ? formatMiB(load.available_memory_mib) : '—'),
          },
          {
            header: 'Free disk',
            wide: true,
            align: 'end',
            cell: ({ load }) => (load ? formatMiB(load.free_disk_mib) : '—'),
          },
          { header: 'Actions', hideHeader: true, align: 'end', cell: (host) => <HostMenu host={host} /> },
        ]}
      />
    </Card>
  )
}

function HostMenu({ host }: { host: Schema<'Host'> }): ReactNode {
  const { routine, final } = useHostActions(host)
  return <Menu label={`Actions for ${hostName(host)}`} items={[...routine, ...final]} />
}
