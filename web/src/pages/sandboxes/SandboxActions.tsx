import { useQueryClient } from '@tanstack/react-query'
import { Camera, GitFork, Hand, Pause, Play, Tag, Timer, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { api, invalidate, ok, useAction, useCan, type Schema } from '@/api'
import { plural } from '@/lib/format'
import { useNavigateIfMounted } from '@/lib/mounted'
import { Button, Checkbox, confirm, Field, FormDialog, Input, Menu, Select, toast } from '@/ui'
import { Lines } from '../policy/fields'
import { pair, recordOf } from './labelText'
import { LifetimeOptions } from './lifetimes'
import { shortId } from './parts'
import { useTakeControl } from './takeover'

interface DialogProps {
  sandbox: Schema<'Sandbox'>
  onClose: () => void
}

export function SandboxActions({ sandbox, takenOver }: { sandbox: Schema<'Sandbox'>; takenOver: boolean }) {
  const can = useCan()
  const queries = useQueryClient()
  const navigate = useNavigateIfMounted()
  const [dialog, setDialog] = useState<keyof typeof dialogs>()
  const take = useTakeControl(sandbox.id)
  const params = { path: { sandbox: sandbox.id } }
  const pause = useAction(
    () => {
      // Closes the terminal and the files first, whose next request would wake a sandbox that resumes by itself.
      queries.setQueryData(['/v1/sandboxes/{sandbox}', params], { ...sandbox, state: 'pausing' })
      return api
        .POST('/v1/sandboxes/{sandbox}/pause', { params, body: {} })
        .finally(() => void queries.invalidateQueries({ queryKey: ['/v1/sandboxes/{sandbox}'] }))
    },
    { success: 'Sandbox paused' },
  )
  const resume = useAction(() => api.POST('/v1/sandboxes/{sandbox}/resume', { params, body: {} }), {
    invalidate: ['/v1/sandboxes'],
    success: 'Sandbox resumed',
  })
  if (!can('sandboxes:write') || sandbox.state === 'deleted') return null

  const remove = () =>
    confirm({
      title: `Delete the sandbox ${shortId(sandbox.id)}?`,
      body: 'Its files and processes are lost for good. Its snapshots and forks live on.',
      action: 'Delete',
      run: async () => {
        await api.DELETE('/v1/sandboxes/{sandbox}', { params })
        toast('Sandbox deleted')
        navigate('/sandboxes')
      },
    })
  const askToPause = async () => {
    const keepsMemory = sandbox.capabilities.includes('memory_snapshot')
    if (
      keepsMemory ||
      (await confirm({
        title: 'Pause this sandbox?',
        body: 'Its runtime keeps only the disk, so its processes end.',
        action: 'Pause',
      }))
    )
      pause.mutate(undefined)
  }
  const paused = sandbox.state === 'paused' || sandbox.state === 'resuming'
  const settled = sandbox.state === 'running' || sandbox.state === 'paused'
  const Open = dialog && dialogs[dialog]
  return (
    <>
      <Button
        icon={paused ? Play : Pause}
        disabled={!settled}
        busy={pause.isPending || resume.isPending}
        onClick={() => (paused ? resume.mutate(undefined) : void askToPause())}
      >
        {paused ? 'Resume' : 'Pause'}
      </Button>
      <Button icon={Camera} disabled={!settled} onClick={() => setDialog('snapshot')}>
        Snapshot
      </Button>
      <Button icon={GitFork} disabled={!settled} onClick={() => setDialog('fork')}>
        Fork
      </Button>
      <Menu
        label="More actions"
        items={[
          // Here too, since the terminal's tab depends on a sandbox that runs and behaves.
          !takenOver &&
            sandbox.state !== 'failed' && { label: 'Take control', icon: Hand, onSelect: () => take.mutate() },
          { label: 'Change lifetime', icon: Timer, disabled: !settled, onSelect: () => setDialog('lifetime') },
          { label: 'Edit labels', icon: Tag, disabled: !settled, onSelect: () => setDialog('labels') },
          { label: 'Delete', icon: Trash2, danger: true, onSelect: () => void remove() },
        ]}
      />
      {Open && <Open sandbox={sandbox} onClose={() => setDialog(undefined)} />}
    </>
  )
}

function SnapshotDialog({ sandbox, onClose }: DialogProps) {
  const keepsMemory = sandbox.capabilities.includes('memory_snapshot')
  const [name, setName] = useState('')
  const [memory, setMemory] = useState(true)
  const take = async () => {
    await api.POST('/v1/sandboxes/{sandbox}/snapshots', {
      params: { path: { sandbox: sandbox.id } },
      body: { name: name || undefined, memory },
    })
    toast('Snapshot taken')
    await invalidate('/v1/snapshots', '/v1/sandboxes/{sandbox}/lineage')
  }
  return (
    <FormDialog
      title="Take a snapshot"
      description="The sandbox stops for a moment, and then goes on."
      submitLabel="Take snapshot"
      onSubmit={take}
      onClose={onClose}
    >
      <Field label="Name" hint="Optional.">
        <Input maxLength={128} value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      {keepsMemory && (
        <Checkbox
          label="Keep memory and processes"
          hint="Otherwise only the disk is saved."
          checked={memory}
          onChange={setMemory}
        />
      )}
    </FormDialog>
  )
}

function ForkDialog({ sandbox, onClose }: DialogProps) {
  const navigate = useNavigateIfMounted()
  const [count, setCount] = useState('1')
  const fork = async () => {
    const { items } = await ok(
      api.POST('/v1/sandboxes/{sandbox}/forks', {
        params: { path: { sandbox: sandbox.id } },
        body: { count: Number(count) },
      }),
    )
    toast(`Made ${plural(items.length, 'fork', 'forks')}`)
    await invalidate('/v1/sandboxes/{sandbox}/lineage')
    navigate(`/sandboxes/${sandbox.id}?tab=snapshots`)
  }
  return (
    <FormDialog
      title="Fork this sandbox"
      description="Each fork is a running copy, with the same labels, lifetime and policy."
      submitLabel="Fork"
      onSubmit={fork}
      onClose={onClose}
    >
      <Field label="Number of forks">
        <Input
          type="number"
          required
          min={1}
          max={100}
          value={count}
          onChange={(event) => setCount(event.target.value)}
        />
      </Field>
    </FormDialog>
  )
}

async function update(sandbox: string, body: Schema<'UpdateSandboxRequest'>): Promise<void> {
  await api.PATCH('/v1/sandboxes/{sandbox}', { params: { path: { sandbox } }, body })
  await invalidate('/v1/sandboxes')
}

function LifetimeDialog({ sandbox, onClose }: DialogProps) {
  const [seconds, setSeconds] = useState('3600')
  return (
    <FormDialog
      title="Change lifetime"
      submitLabel="Save"
      onSubmit={() => update(sandbox.id, { timeout_seconds: Number(seconds) })}
      onClose={onClose}
    >
      <Field
        label="Time from now"
        hint={`The sandbox is then ${sandbox.on_timeout === 'pause' ? 'paused' : 'deleted'}.`}
      >
        <Select value={seconds} onChange={(event) => setSeconds(event.target.value)}>
          <LifetimeOptions />
        </Select>
      </Field>
    </FormDialog>
  )
}

function LabelsDialog({ sandbox, onClose }: DialogProps) {
  const [before] = useState(sandbox.labels)
  const [labels, setLabels] = useState(Object.entries(before))
  // A PATCH replaces all labels, and the agent may have set some meanwhile.
  const save = async () => {
    const after = recordOf(labels)
    const latest = await ok(api.GET('/v1/sandboxes/{sandbox}', { params: { path: { sandbox: sandbox.id } } }))
    const kept = Object.entries(latest.labels).filter(
      ([key]) => Object.hasOwn(after, key) || !Object.hasOwn(before, key),
    )
    await update(sandbox.id, {
      labels: Object.fromEntries([...kept, ...labels.filter(([key, value]) => before[key] !== value)]),
    })
  }
  return (
    <FormDialog title="Edit labels" submitLabel="Save" onSubmit={save} onClose={onClose}>
      <Lines label="Labels" hint="One key=value a line." notation={pair} value={labels} onChange={setLabels} />
    </FormDialog>
  )
}

const dialogs = { snapshot: SnapshotDialog, fork: ForkDialog, lifetime: LifetimeDialog, labels: LabelsDialog }
