import { Hammer } from 'lucide-react'
import { useState } from 'react'
import { api, ok, request, useCan, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { formatDateTime } from '@/lib/format'
import { useNavigateIfMounted } from '@/lib/mounted'
import { Button, Field, FormDialog, Input, Segmented, Select, Textarea } from '@/ui'
import { Lines } from '../policy/fields'
import { networkRule, orNothing, verbatim, type NetworkRule } from '../policy/rules'
import { titleOf } from '../snapshots/SnapshotTable'

const sources = [
  { value: 'dockerfile', label: 'Dockerfile' },
  { value: 'image', label: 'Image' },
  { value: 'upload', label: 'Archive' },
  { value: 'snapshot', label: 'Snapshot' },
]

export function NewBuild({ template = '' }: { template?: string }) {
  const [open, setOpen] = useState(false)
  if (!useCan()('templates:write')) return null
  return (
    <>
      <Button variant="primary" icon={Hammer} onClick={() => setOpen(true)}>
        {template ? 'Build a version' : 'Build a template'}
      </Button>
      {open && <BuildDialog template={template} onClose={() => setOpen(false)} />}
    </>
  )
}

function BuildDialog({ template, onClose }: { template: string; onClose: () => void }) {
  const navigate = useNavigateIfMounted()
  const [source, setSource] = useState('dockerfile')
  const { values: text, bind } = useFields({
    template,
    dockerfile: 'FROM base\n',
    image: '',
    snapshot: '',
    start: '',
    ready: '',
  })
  const [archive, setArchive] = useState<File>()
  const [hosts, setHosts] = useState<NetworkRule[]>([])
  const [profiles, setProfiles] = useState<string[]>([])
  const snapshots = usePaged('/v1/snapshots', { query: { limit: 1000 } }, { all: true, enabled: source === 'snapshot' })

  const build = async () => {
    const body: Schema<'CreateBuildRequest'> = {
      template: text.template.trim(),
      start_command: text.start || undefined,
      ready_command: text.ready || undefined,
      network: hosts.length > 0 ? { allow: hosts } : undefined,
      profiles: orNothing(profiles),
    }
    if (source === 'dockerfile') body.dockerfile = text.dockerfile
    if (source === 'image') body.image = text.image.trim()
    if (source === 'snapshot') body.snapshot = text.snapshot
    if (source === 'upload')
      body.upload = (
        (await (await request('/v1/uploads', { method: 'POST', body: archive })).json()) as Schema<'Upload'>
      ).id
    try {
      navigate(`/builds/${(await ok(api.POST('/v1/builds', { body }))).id}`)
    } finally {
      // An upload counts toward the quota for a day, and a build that has it goes on without it.
      // A failure to delete it must not pass for the build's.
      if (body.upload)
        await api.DELETE('/v1/uploads/{upload}', { params: { path: { upload: body.upload } } }).catch(() => undefined)
    }
  }
  return (
    <FormDialog
      title="New build"
      description="The version is published once a sandbox has started from it."
      size="wide"
      submitLabel="Start build"
      invalidate={['/v1/builds', '/v1/templates']}
      onSubmit={build}
      onClose={onClose}
    >
      <Field label="Template" hint="A name, with an optional tag: my-app or my-app:stable">
        <Input mono required {...bind('template')} />
      </Field>
      <div>
        <Segmented label="Source" value={source} onChange={setSource} options={sources} />
      </div>
      {source === 'dockerfile' && (
        <Field label="Dockerfile text">
          <Textarea mono required rows={8} spellCheck={false} {...bind('dockerfile')} />
        </Field>
      )}
      {source === 'image' && (
        <Field label="Image name">
          <Input mono required placeholder="registry.example.com/team/app:1.0" {...bind('image')} />
        </Field>
      )}
      {source === 'upload' && (
        <Field
          label="Archive file"
          hint="A tar of a folder with a Dockerfile, or what docker save writes. It may be compressed."
        >
          <Input type="file" required onChange={(event) => setArchive(event.target.files?.[0])} />
        </Field>
      )}
      {source === 'snapshot' && (
        <Field label="Snapshot to build from" error={snapshots.error?.message}>
          <Select required {...bind('snapshot')}>
            <option value="">Choose one</option>
            {snapshots.items.map((snapshot) => (
              <option key={snapshot.id} value={snapshot.id}>
                {titleOf(snapshot)} · {formatDateTime(snapshot.created_at)}
              </option>
            ))}
          </Select>
        </Field>
      )}
      <details className="disclosure">
        <summary>Network and start command</summary>
        <div className="grid-2">
          <Lines
            label="Hosts that the build may reach"
            placeholder="mirror.example.com:443"
            notation={networkRule}
            value={hosts}
            onChange={setHosts}
          />
          <Lines
            label="Profiles for the build"
            placeholder="packages"
            notation={verbatim}
            value={profiles}
            onChange={setProfiles}
          />
          <Field label="Start command" hint="Every sandbox finds it running.">
            <Input mono {...bind('start')} />
          </Field>
          <Field label="Readiness check" hint="Repeated until it succeeds.">
            <Input mono {...bind('ready')} />
          </Field>
        </div>
      </details>
    </FormDialog>
  )
}
