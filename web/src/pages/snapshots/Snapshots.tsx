import { Play, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { useLocation, useParams } from 'wouter'
import { useApi, useCan, usePaged } from '@/api'
import { formatBytes, formatMillis } from '@/lib/format'
import { useDebounced, useSearchParam } from '@/lib/search'
import { Button, Card, Details, Id, Loaded, Notice, Page, SearchInput, Time, Toolbar } from '@/ui'
import { CreateSandbox } from '../sandboxes/CreateSandbox'
import { SandboxLink, sizeOf } from '../sandboxes/parts'
import { Lineage } from './Lineage'
import { contentsOf, deleteSnapshot, SnapshotTable, Storage, titleOf } from './SnapshotTable'

export function Snapshots() {
  const [typed, setTyped] = useSearchParam('name')
  const name = useDebounced(typed) || undefined
  const list = usePaged('/v1/snapshots', { query: { name } }, { keepPrevious: true, refetchInterval: 15_000 })
  return (
    <Page title="Snapshots" description="Saved states of sandboxes. Open one to see its family.">
      <Toolbar>
        <SearchInput label="Find by name" placeholder="Exact name" value={typed} onChange={setTyped} />
      </Toolbar>
      <Card flush>
        <SnapshotTable list={list} filtered={name !== undefined} />
      </Card>
    </Page>
  )
}

export function SnapshotPage() {
  const { id } = useParams<{ id: string }>()
  const [, navigate] = useLocation()
  const can = useCan()
  const [starting, setStarting] = useState(false)
  const query = useApi('/v1/snapshots/{snapshot}', { path: { snapshot: id } })
  const found = query.isSuccess ? query.data : undefined
  return (
    <Page
      title={found ? titleOf(found) : 'Snapshot'}
      crumbs={[{ label: 'Snapshots', href: '/snapshots' }]}
      actions={
        found && (
          <>
            {can('snapshots:write') && (
              <Button icon={Trash2} onClick={() => deleteSnapshot(found, () => navigate('/snapshots'))}>
                Delete
              </Button>
            )}
            {can('sandboxes:write') && (
              <Button variant="primary" icon={Play} onClick={() => setStarting(true)}>
                Start a sandbox
              </Button>
            )}
          </>
        )
      }
    >
      <Loaded query={query}>
        {(snapshot) => (
          <>
            {snapshot.storage_problem && (
              <Notice tone="warn">It is not in the object store yet: {snapshot.storage_problem}</Notice>
            )}
            <Lineage sandbox={snapshot.sandbox} current={id} />
            <Card title="Details">
              <div className="grid-2">
                <Details
                  items={[
                    ['Id', <Id key="id" value={id} />],
                    ['Of the sandbox', <SandboxLink key="sandbox" id={snapshot.sandbox} />],
                    ['Taken', <Time key="taken" value={snapshot.created_at} absolute />],
                    ['Stopped it for', formatMillis(snapshot.stopped_ms)],
                  ]}
                />
                <Details
                  items={[
                    ['Holds', `${contentsOf(snapshot)}, ${formatBytes(snapshot.size_bytes)}`],
                    ['Stored', <Storage key="storage" {...snapshot} />],
                    ['Template', snapshot.template],
                    ['Machine', `${sizeOf(snapshot)} · ${snapshot.runtime}`],
                  ]}
                />
              </div>
            </Card>
            {starting && <CreateSandbox snapshot={snapshot} onClose={() => setStarting(false)} />}
          </>
        )}
      </Loaded>
    </Page>
  )
}
