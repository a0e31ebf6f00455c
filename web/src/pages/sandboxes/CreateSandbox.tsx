import { useState } from 'react'
import { api, ok, useCan, usePaged, type Schema } from '@/api'
import { optionalNumber } from '@/lib/fields'
import { useNavigateIfMounted } from '@/lib/mounted'
import { Checkbox, Field, FormDialog, Input, Select } from '@/ui'
import { reveal } from '@/ui/Untrusted'
import { Lines } from '../policy/fields'
import { PolicyEditor } from '../policy/PolicyEditor'
import { MountFields } from '../volumes/MountFields'
import { pair, recordOf, type Pair } from './labelText'
import { LifetimeOptions } from './lifetimes'
import { shortId } from './parts'
import { runtimes } from './runtimes'

interface CreateSandboxProps {
  template?: string
  snapshot?: { id: string; name: string }
  onClose: () => void
}

export function CreateSandbox({ template = 'base', snapshot, onClose }: CreateSandboxProps) {
  const navigate = useNavigateIfMounted()
  const can = useCan()
  const [request, setRequest] = useState<Schema<'CreateSandboxRequest'>>(
    snapshot ? { snapshot: snapshot.id } : { template },
  )
  const [labels, setLabels] = useState<Pair[]>([])
  const [env, setEnv] = useState<Pair[]>([])
  const [policy, setPolicy] = useState<Schema<'Policy'>>({})
  const templates = usePaged('/v1/templates', {}, { all: true, enabled: !snapshot && can('templates:read') })
  const references = templates.items.flatMap(({ name, tags }) =>
    Object.keys(tags).map((tag) => (tag === 'latest' ? name : `${name}:${tag}`)),
  )
  const set = (change: Schema<'CreateSandboxRequest'>) => setRequest({ ...request, ...change })
  const size = (name: 'vcpus' | 'memory_mib' | 'disk_mib', label: string) => (
    <Field label={label}>
      <Input
        type="number"
        min={1}
        placeholder="Default"
        value={request[name] ?? ''}
        onChange={(event) => set({ [name]: optionalNumber(event.target.value) })}
      />
    </Field>
  )
  const create = async () => {
    const body = { ...request, ...policy, labels: recordOf(labels), env: env.length > 0 ? recordOf(env) : undefined }
    const sandbox = await ok(api.POST('/v1/sandboxes', { body }))
    navigate(`/sandboxes/${sandbox.id}`)
  }

  return (
    <FormDialog
      title="New sandbox"
      description={
        snapshot &&
        `It starts from the snapshot ${reveal(snapshot.name) || shortId(snapshot.id)}, with its size and policy.`
      }
      submitLabel="Create sandbox"
      size="wide"
      onSubmit={create}
      onClose={onClose}
    >
      <div className="grid-3">
        {!snapshot && (
          <>
            <Field label="Template">
              <Select value={request.template} onChange={(event) => set({ template: event.target.value })}>
                {[...new Set([template, ...references])].sort().map((reference) => (
                  <option key={reference}>{reference}</option>
                ))}
              </Select>
            </Field>
            <Field label="Runtime">
              <Select
                value={request.runtime ?? ''}
                onChange={(event) =>
                  set({ runtime: (event.target.value || undefined) as Schema<'Runtime'> | undefined })
                }
              >
                <option value="">Automatic</option>
                {runtimes.map((runtime) => (
                  <option key={runtime}>{runtime}</option>
                ))}
              </Select>
            </Field>
          </>
        )}
        <Field label="Lifetime">
          <Select
            value={request.timeout_seconds ?? ''}
            onChange={(event) => set({ timeout_seconds: Number(event.target.value) || undefined })}
          >
            <option value="">Default</option>
            <LifetimeOptions />
          </Select>
        </Field>
        {!snapshot && (
          <>
            {size('vcpus', 'vCPUs')}
            {size('memory_mib', 'Memory (MiB)')}
            {size('disk_mib', 'Disk (MiB)')}
          </>
        )}
      </div>
      <Checkbox
        label="Pause at the end of its lifetime"
        hint="Otherwise it is deleted."
        checked={request.on_timeout === 'pause'}
        onChange={(on) => set({ on_timeout: on ? 'pause' : undefined })}
      />
      <div className="grid-2">
        <Lines label="Labels" placeholder="job=tests" notation={pair} value={labels} onChange={setLabels} />
        <Lines label="Environment" placeholder="CI=true" notation={pair} value={env} onChange={setEnv} />
      </div>
      {can('volumes:read') && <MountFields value={request.volumes ?? []} onChange={(volumes) => set({ volumes })} />}
      {!snapshot && (
        <details className="disclosure">
          <summary>
            Policy <span className="muted">· the profile “default”, or else no network at all</span>
          </summary>
          <PolicyEditor value={policy} onChange={setPolicy} />
        </details>
      )}
    </FormDialog>
  )
}
