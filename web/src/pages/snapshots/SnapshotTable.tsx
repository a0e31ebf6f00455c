import { Camera, Play, Trash2, Undo2 } from 'lucide-react'
import { useState } from 'react'
import { Link } from 'wouter'
import { api, invalidate, useCan, type PagedList, type Schema } from '@/api'
import { formatBytes, formatDateTime } from '@/lib/format'
import { Badge, Button, confirm, Empty, Menu, PagedTable, Time, toast } from '@/ui'
import { reveal } from '@/ui/Untrusted'
import { CreateSandbox } from '../sandboxes/CreateSandbox'
import { SandboxLink, shortId } from '../sandboxes/parts'

type Snapshot = Schema<'Snapshot'>

export function titleOf(snapshot: Snapshot): string {
  return reveal(snapshot.name) || shortId(snapshot.id)
}

export function contentsOf({ kind }: Snapshot): string {
  return kind === 'full' ? 'Disk and memory' : 'Disk only'
}

export function Storage({ storage, storage_problem }: Pick<Snapshot, 'storage' | 'storage_problem'>) {
  if (storage === 'shared') return <span>Object store</span>
  return (
    <span title={storage_problem}>
      <Badge tone={storage_problem ? 'danger' : 'neutral'}>{storage_problem ? 'Upload failed' : 'On one host'}</Badge>
    </span>
  )
}

export function deleteSnapshot(snapshot: Snapshot, then?: () => void): void {
  void confirm({
    title: `Delete the snapshot ${titleOf(snapshot)}?`,
    body: 'Nothing can start from it or roll back to it again. Sandboxes that were made from it are not affected.',
    action: 'Delete',
    run: async () => {
      await api.DELETE('/v1/snapshots/{snapshot}', { params: { path: { snapshot: snapshot.id } } })
      then?.()
      await invalidate('/v1/snapshots', '/v1/sandboxes/{sandbox}/lineage')
    },
  })
}

/** With `of`, these are one sandbox's snapshots, and it can be rolled back to them. */
export function SnapshotTable({
  list,
  of,
  filtered,
}: {
  list: PagedList<Snapshot>
  of?: Schema<'Sandbox'>
  filtered?: boolean
}) {
  const can = useCan()
  const [starting, setStarting] = useState<Snapshot>()
  const rollBack = (snapshot: Snapshot) =>
    confirm({
      title: `Roll back to ${titleOf(snapshot)}?`,
      body: `The sandbox loses all that it did since ${formatDateTime(snapshot.created_at)}.${snapshot.kind === 'disk' ? ' Its processes end.' : ''}`,
      action: 'Roll back',
      run: async () => {
        await api.POST('/v1/sandboxes/{sandbox}/rollback', {
          params: { path: { sandbox: snapshot.sandbox } },
          body: { snapshot: snapshot.id },
        })
        toast('Sandbox rolled back')
        await invalidate('/v1/sandboxes')
      },
    })
  const actions = (snapshot: Snapshot) => (
    <span className="cell-actions">
      {(of?.state === 'running' || of?.state === 'paused') && can('sandboxes:write') && (
        <Button size="sm" icon={Undo2} onClick={() => void rollBack(snapshot)}>
          Roll back
        </Button>
      )}
      <Menu
        label={`Actions for ${titleOf(snapshot)}`}
        items={[
          can('sandboxes:write') && { label: 'Start a sandbox', icon: Play, onSelect: () => setStarting(snapshot) },
          can('snapshots:write') && {
            label: 'Delete',
            icon: Trash2,
            danger: true,
            onSelect: () => deleteSnapshot(snapshot),
          },
        ]}
      />
    </span>
  )
  return (
    <>
      <PagedTable
        list={list}
        label="Snapshots"
        rowKey={(snapshot) => snapshot.id}
        empty={
          <Empty icon={Camera} title={filtered ? 'No snapshot has that name' : 'No snapshots'}>
            A snapshot keeps a sandbox’s disk, memory and processes, to go back to or to start others from.
          </Empty>
        }
        columns={[
          {
            header: 'Snapshot',
            cell: (snapshot) => (
              <Link href={`/snapshots/${snapshot.id}`} className={snapshot.name ? 'strong one-line' : 'mono'}>
                {titleOf(snapshot)}
              </Link>
            ),
          },
          !of && { header: 'Sandbox', wide: true, cell: (snapshot) => <SandboxLink id={snapshot.sandbox} /> },
          !of && { header: 'Template', wide: true, cell: (snapshot) => snapshot.template },
          { header: 'Holds', wide: true, cell: contentsOf },
          { header: 'Stored', wide: true, cell: (snapshot) => <Storage {...snapshot} /> },
          { header: 'Size', align: 'end', wide: true, cell: (snapshot) => formatBytes(snapshot.size_bytes) },
          { header: 'Taken', cell: (snapshot) => <Time value={snapshot.created_at} /> },
          { header: 'Actions', hideHeader: true, align: 'end', cell: actions },
        ]}
      />
      {starting && <CreateSandbox snapshot={starting} onClose={() => setStarting(undefined)} />}
    </>
  )
}
