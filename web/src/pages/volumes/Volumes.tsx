import { HardDrive, Plus, Scaling, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { Link, useLocation, useParams } from 'wouter'
import { api, invalidate, ok, useApi, useCan, usePaged, type Schema } from '@/api'
import { formatBytes, formatDateTime, plural } from '@/lib/format'
import { useNavigateIfMounted } from '@/lib/mounted'
import {
  Badge,
  Button,
  Card,
  confirm,
  Details,
  Empty,
  Field,
  FormDialog,
  Id,
  Input,
  Loaded,
  Meter,
  Notice,
  Page,
  PagedTable,
  Time,
} from '@/ui'
import { FileBrowser } from '../files/FileBrowser'
import { SandboxLink } from '../sandboxes/parts'

type Volume = Schema<'Volume'>

function Use({ volume, compact }: { volume: Volume; compact?: boolean }) {
  return (
    <Meter
      label="Space used"
      value={volume.used_bytes}
      max={volume.size_mib * 2 ** 20}
      format={formatBytes}
      compact={compact}
    />
  )
}

function Safety({ volume: { state, storage, storage_problem } }: { volume: Volume }) {
  if (state === 'lost') return <Badge tone="danger">Host lost</Badge>
  if (storage_problem) return <Badge tone="warn">Save failed</Badge>
  return storage === 'shared' ? <Badge tone="ok">All saved</Badge> : <Badge>Recent changes on one host</Badge>
}

export function Volumes() {
  const [creating, setCreating] = useState(false)
  const list = usePaged('/v1/volumes', {}, { refetchInterval: 15_000 })
  return (
    <Page
      title="Volumes"
      description="Named storage that outlives sandboxes."
      actions={
        useCan()('volumes:write') && (
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New volume
          </Button>
        )
      }
    >
      <Card flush>
        <PagedTable
          list={list}
          label="Volumes"
          rowKey={(volume) => volume.id}
          empty={
            <Empty icon={HardDrive} title="No volumes yet">
              Keep datasets, caches and results in a volume, and mount it in any sandbox that you create.
            </Empty>
          }
          columns={[
            {
              header: 'Name',
              cell: (volume) => (
                <Link href={`/volumes/${volume.id}`} className="strong one-line">
                  {volume.name}
                </Link>
              ),
            },
            { header: 'Used', width: '260px', cell: (volume) => <Use volume={volume} compact /> },
            { header: 'Object store', wide: true, cell: (volume) => <Safety volume={volume} /> },
            {
              header: 'Mounted in',
              wide: true,
              cell: ({ sandboxes }) =>
                sandboxes.length > 0 ? (
                  plural(sandboxes.length, 'sandbox', 'sandboxes')
                ) : (
                  <span className="muted">None</span>
                ),
            },
            { header: 'Created', wide: true, cell: (volume) => <Time value={volume.created_at} /> },
          ]}
        />
      </Card>
      {creating && <VolumeDialog onClose={() => setCreating(false)} />}
    </Page>
  )
}

export function VolumePage() {
  const { id } = useParams<{ id: string }>()
  const [, navigate] = useLocation()
  const writable = useCan()('volumes:write')
  const [resizing, setResizing] = useState(false)
  const params = { path: { volume: id } }
  const query = useApi('/v1/volumes/{volume}', params, { refetchInterval: 5000 })
  const remove = ({ name }: Volume) =>
    confirm({
      title: `Delete the volume ${name}?`,
      body: 'All its files are lost for good.',
      action: 'Delete',
      typeToConfirm: name,
      run: async () => {
        await api.DELETE('/v1/volumes/{volume}', { params })
        navigate('/volumes')
      },
    })
  const revert = ({ name, saved_at }: Volume) =>
    confirm({
      title: `Go back to the last save of ${name}?`,
      body: `${saved_at ? `All that was written after ${formatDateTime(saved_at)}` : 'It was never saved, so all that it holds'} is given up for good, even if its host returns.`,
      action: 'Revert',
      typeToConfirm: name,
      run: async () => {
        await api.POST('/v1/volumes/{volume}/revert', { params })
        await invalidate('/v1/volumes')
      },
    })
  const found = query.data
  return (
    <Page
      title={found?.name ?? 'Volume'}
      crumbs={[{ label: 'Volumes', href: '/volumes' }]}
      badge={found && <Safety volume={found} />}
      actions={
        found &&
        writable && (
          <>
            <Button icon={Scaling} onClick={() => setResizing(true)}>
              Resize
            </Button>
            <Button icon={Trash2} onClick={() => void remove(found)}>
              Delete
            </Button>
          </>
        )
      }
    >
      <Loaded query={query}>
        {(volume) => (
          <>
            {volume.storage_problem && <Notice tone="warn">The last save failed: {volume.storage_problem}</Notice>}
            <Card>
              <div className="grid-2">
                <Use volume={volume} />
                <Details
                  items={[
                    ['Id', <Id key="id" value={id} />],
                    ['Last saved', <Time key="saved" value={volume.saved_at} fallback="Never" />],
                    volume.reverted_at !== null && [
                      'Last reverted',
                      <Time key="reverted" value={volume.reverted_at} />,
                    ],
                    [
                      'Mounted in',
                      volume.sandboxes.length > 0 ? (
                        <span key="sandboxes" className="row">
                          {volume.sandboxes.map((sandbox) => (
                            <SandboxLink key={sandbox} id={sandbox} />
                          ))}
                        </span>
                      ) : undefined,
                    ],
                  ]}
                />
              </div>
            </Card>
            {volume.state === 'lost' ? (
              <Notice
                tone="danger"
                title="The volume’s host is out of reach"
                action={writable && <Button onClick={() => void revert(volume)}>Revert</Button>}
              >
                It may hold changes that were not saved. Wait for it to return, or go back to the last save.
              </Notice>
            ) : (
              <FileBrowser base={`/v1/volumes/${volume.id}/files`} home="/" writable={writable} />
            )}
            {resizing && <VolumeDialog volume={volume} onClose={() => setResizing(false)} />}
          </>
        )}
      </Loaded>
    </Page>
  )
}

function VolumeDialog({ volume, onClose }: { volume?: Volume; onClose: () => void }) {
  const navigate = useNavigateIfMounted()
  const [name, setName] = useState('')
  const [size, setSize] = useState(String(volume?.size_mib ?? 1024))
  const save = async () => {
    const size_mib = Number(size)
    if (volume) await api.PATCH('/v1/volumes/{volume}', { params: { path: { volume: volume.id } }, body: { size_mib } })
    else navigate(`/volumes/${(await ok(api.POST('/v1/volumes', { body: { name: name.trim(), size_mib } }))).id}`)
    await invalidate('/v1/volumes')
  }
  return (
    <FormDialog
      title={volume ? 'Resize the volume' : 'New volume'}
      submitLabel={volume ? 'Resize' : 'Create volume'}
      onSubmit={save}
      onClose={onClose}
    >
      {!volume && (
        <Field label="Name" hint="Letters, digits, dots, dashes and underscores.">
          <Input mono required value={name} onChange={(event) => setName(event.target.value)} />
        </Field>
      )}
      <Field label="Size (MiB)" hint="All of it counts toward the storage quota.">
        <Input type="number" required min={1} value={size} onChange={(event) => setSize(event.target.value)} />
      </Field>
    </FormDialog>
  )
}
