import { Ban, KeyRound, Plus, RefreshCw } from 'lucide-react'
import type { ReactNode } from 'react'
import type { PagedList, Schema, Scope } from '@/api'
import { toggled, useFields, type Binding } from '@/lib/fields'
import { plural } from '@/lib/format'
import {
  Badge,
  Button,
  Card,
  Checkbox,
  confirm,
  Empty,
  Field,
  FormDialog,
  Input,
  Menu,
  openDialog,
  PagedTable,
  Segmented,
  Select,
  showSecret,
  Time,
} from '@/ui'
import { agentScopes, allScopes, scopeHints } from './scopes'

type Key = Schema<'Key'>

/** What can be done to the keys of a tenant, or to those of the platform's admins. */
export interface KeyActions {
  /** The path template of their list. */
  path: string
  /** An admin's key has no scopes. */
  scoped: boolean
  create: (body: Schema<'CreateKeyRequest'>) => Promise<Key>
  rotate: (key: string, body: Schema<'RotateKeyRequest'>) => Promise<Key>
  revoke: (key: string) => Promise<unknown>
}

const day = 86_400

function hasEnded(key: Key): boolean {
  return key.revoked_at !== null || (key.expires_at !== null && Date.parse(key.expires_at) <= Date.now())
}

function KeyState({ apiKey }: { apiKey: Key }): ReactNode {
  if (apiKey.revoked_at) return <Badge dot>Revoked</Badge>
  if (hasEnded(apiKey)) return <Badge dot>Expired</Badge>
  return apiKey.replaced_by ? (
    <Badge dot tone="warn">
      Rotated
    </Badge>
  ) : (
    <Badge dot tone="ok">
      Active
    </Badge>
  )
}

export function ScopeList({ scopes }: { scopes: Scope[] }): ReactNode {
  if (scopes.includes('*')) return 'Everything'
  return (
    <details>
      <summary className="nowrap">{plural(scopes.length, 'scope')}</summary>
      <span className="mono muted">{scopes.join(' ')}</span>
    </details>
  )
}

function showKey(key: Key): void {
  showSecret(
    'Your new key',
    key.key,
    <p>
      Send it as <code>Authorization: Bearer …</code> with each request.
    </p>,
  )
}

export function CreateKeyButton({ actions }: { actions: KeyActions }): ReactNode {
  return (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() => openDialog((close) => <CreateKey actions={actions} onClose={close} />)}
    >
      Create key
    </Button>
  )
}

export function KeyTable({
  list,
  actions,
  readOnly,
}: {
  list: PagedList<Key>
  actions: KeyActions
  readOnly?: boolean
}): ReactNode {
  const revoke = (key: Key): unknown =>
    confirm({
      title: `Revoke ${key.name || key.id}?`,
      body: 'Whatever uses this key or its tokens stops working at once. This cannot be undone.',
      action: 'Revoke',
      run: () => actions.revoke(key.id),
      invalidate: [actions.path, '/v1/tokens'],
      success: 'Key revoked',
    })
  const rotate = (key: Key): void => openDialog((close) => <RotateKey apiKey={key} actions={actions} onClose={close} />)
  return (
    <Card flush>
      <PagedTable
        label="API keys"
        list={list}
        rowKey={(key) => key.id}
        empty={
          <Empty icon={KeyRound} title="No keys yet">
            A key lets a program call the API.
          </Empty>
        }
        columns={[
          {
            header: 'Name',
            cell: (key) => (
              <>
                <strong className="truncate">{key.name || 'Unnamed'}</strong>
                <span className="mono muted small wide-only">{key.id}</span>
              </>
            ),
          },
          { header: 'State', cell: (key) => <KeyState apiKey={key} /> },
          actions.scoped && {
            header: 'Scopes',
            wide: true,
            width: '22%',
            cell: (key) => <ScopeList scopes={key.scopes} />,
          },
          { header: 'Last used', cell: (key) => <Time value={key.last_used_at} fallback="Never" /> },
          { header: 'Expires', wide: true, cell: (key) => <Time value={key.expires_at} fallback="Never" /> },
          { header: 'Created', wide: true, cell: (key) => <Time value={key.created_at} /> },
          !readOnly && {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: (key) =>
              !hasEnded(key) && (
                <Menu
                  label={`Actions for ${key.name || key.id}`}
                  items={[
                    !key.replaced_by && { label: 'Rotate', icon: RefreshCw, onSelect: () => rotate(key) },
                    { label: 'Revoke', icon: Ban, danger: true, onSelect: () => revoke(key) },
                  ]}
                />
              ),
          },
        ]}
      />
    </Card>
  )
}

const presets = {
  agent: {
    label: 'Sandboxes',
    scopes: agentScopes,
    hint: 'Creates and uses sandboxes. It cannot widen a policy, decide approvals or manage the tenant.',
  },
  read: {
    label: 'Read only',
    scopes: allScopes.filter((scope) => scope.endsWith(':read')),
    hint: 'Reads everything, files included, and changes nothing.',
  },
  all: { label: 'Everything', scopes: ['*'], hint: 'All that an owner can do, with the scopes of later versions.' },
} satisfies Record<string, { label: string; scopes: Scope[]; hint: string }>
type Access = keyof typeof presets | 'custom'

function CreateKey({ actions, onClose }: { actions: KeyActions; onClose: () => void }): ReactNode {
  const { values, set, bind } = useFields({ name: '', days: '', access: 'agent' as Access, custom: agentScopes })
  const preset = values.access === 'custom' ? undefined : presets[values.access]
  const scopes = preset?.scopes ?? values.custom
  const create = async (): Promise<void> => {
    const expires_at = values.days ? new Date(Date.now() + Number(values.days) * day * 1000).toISOString() : undefined
    showKey(await actions.create({ name: values.name.trim(), expires_at, scopes: actions.scoped ? scopes : undefined }))
  }
  return (
    <FormDialog
      title="Create a key"
      size={preset ? undefined : 'wide'}
      submitLabel="Create key"
      disabled={scopes.length === 0}
      invalidate={[actions.path]}
      onSubmit={create}
      onClose={onClose}
    >
      <div className="grid-2">
        <Field label="Name">
          <Input required maxLength={128} placeholder="coding-agent" {...bind('name')} />
        </Field>
        <Field label="Expires">
          <Select {...bind('days')}>
            <option value="">Never</option>
            {[1, 7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                In {plural(days, 'day')}
              </option>
            ))}
          </Select>
        </Field>
      </div>
      {actions.scoped && (
        <fieldset className="stack-sm">
          <legend>Access</legend>
          <Segmented<Access>
            label="Access"
            value={values.access}
            onChange={(access) => set({ access })}
            options={[
              ...Object.entries(presets).map(([value, { label }]) => ({ value: value as Access, label })),
              { value: 'custom', label: 'Custom' },
            ]}
          />
          <p className="field-hint">{preset?.hint ?? 'No scope implies another.'}</p>
          {!preset && (
            <div className="choices">
              {allScopes.map((scope) => (
                <Checkbox
                  key={scope}
                  label={<code>{scope}</code>}
                  hint={scopeHints[scope as keyof typeof scopeHints]}
                  checked={scopes.includes(scope)}
                  onChange={(checked) => set({ custom: toggled(scopes, scope, checked) })}
                />
              ))}
            </div>
          )}
        </fieldset>
      )}
    </FormDialog>
  )
}

export function OverlapField({ label, ...binding }: { label: string } & Binding): ReactNode {
  return (
    <Field label={label}>
      <Select {...binding}>
        <option value={0}>No longer: it has leaked</option>
        <option value={3600}>1 hour</option>
        <option value={day}>1 day</option>
        <option value={7 * day}>7 days</option>
      </Select>
    </Field>
  )
}

function RotateKey({ apiKey, actions, onClose }: { apiKey: Key; actions: KeyActions; onClose: () => void }): ReactNode {
  const { values, bind } = useFields({ overlap: '3600' })
  return (
    <FormDialog
      title={`Rotate ${apiKey.name || apiKey.id}`}
      description="You get a new key with the same name, scopes and expiry."
      submitLabel="Rotate"
      invalidate={[actions.path]}
      onSubmit={async () => showKey(await actions.rotate(apiKey.id, { overlap_seconds: Number(values.overlap) }))}
      onClose={onClose}
    >
      <OverlapField label="The old key works for" {...bind('overlap')} />
    </FormDialog>
  )
}
