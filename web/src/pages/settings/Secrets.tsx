import { LockKeyhole, Pencil, Plus, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, useCan, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import {
  Badge,
  Button,
  Card,
  confirm,
  Empty,
  Field,
  FormDialog,
  Input,
  Menu,
  openDialog,
  Page,
  PagedTable,
  Textarea,
  Time,
} from '@/ui'
import { orNothing } from '../policy/rules'

type Secret = Schema<'Secret'>

function edit(secret?: Secret): void {
  openDialog((close) => <EditSecret secret={secret} onClose={close} />)
}

export function Secrets(): ReactNode {
  const canWrite = useCan()('secrets:write')
  const secrets = usePaged('/v1/secrets')
  const remove = ({ id, name }: Secret): unknown =>
    confirm({
      title: `Delete ${name}?`,
      body: 'Its value is gone for good. The sandboxes that use it go on without it.',
      action: 'Delete',
      run: () => api.DELETE('/v1/secrets/{secret}', { params: { path: { secret: id } } }),
      invalidate: ['/v1/secrets'],
      success: 'Secret deleted',
    })
  return (
    <Page
      title="Secrets"
      description="A sandbox sees only a placeholder. The value is put in outside it, on the way to the secret's hosts."
      actions={
        canWrite && (
          <Button variant="primary" icon={Plus} onClick={() => edit()}>
            Create secret
          </Button>
        )
      }
    >
      <Card flush>
        <PagedTable
          label="Secrets"
          list={secrets}
          rowKey={(secret) => secret.id}
          empty={
            <Empty icon={LockKeyhole} title="No secrets yet">
              Let an agent use a credential that it can never read.
            </Empty>
          }
          columns={[
            {
              header: 'Name',
              cell: (secret) => (
                <>
                  <strong className="mono wrap">{secret.name}</strong>
                  <span className="muted small truncate wide-only" title={secret.description}>
                    {secret.description}
                  </span>
                </>
              ),
            },
            {
              header: 'Sent only to',
              cell: ({ hosts }) => (
                <span className="row">
                  {hosts.length === 0 && <Badge tone="warn">Any host in a header rule</Badge>}
                  {hosts.map((host) => (
                    <Badge key={host}>{host}</Badge>
                  ))}
                </span>
              ),
            },
            { header: 'Version', wide: true, cell: (secret) => secret.version },
            { header: 'Changed', wide: true, cell: (secret) => <Time value={secret.updated_at} /> },
            canWrite && {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (secret) => (
                <Menu
                  label={`Actions for ${secret.name}`}
                  items={[
                    { label: 'Edit', icon: Pencil, onSelect: () => edit(secret) },
                    { label: 'Delete', icon: Trash2, danger: true, onSelect: () => remove(secret) },
                  ]}
                />
              ),
            },
          ]}
        />
      </Card>
    </Page>
  )
}

function EditSecret({ secret, onClose }: { secret?: Secret; onClose: () => void }): ReactNode {
  const { values, bind } = useFields({
    name: secret?.name ?? '',
    value: '',
    hosts: secret?.hosts.join('\n') ?? '',
    description: secret?.description ?? '',
  })
  const body = { ...values, hosts: values.hosts.split(/[\s,]+/).filter(Boolean) }
  const save = (): Promise<unknown> =>
    secret
      ? api.PATCH('/v1/secrets/{secret}', {
          params: { path: { secret: secret.id } },
          body: { value: body.value || undefined, hosts: orNothing(body.hosts), description: body.description },
        })
      : api.POST('/v1/secrets', { body })
  return (
    <FormDialog
      title={secret ? `Edit ${secret.name}` : 'Create a secret'}
      submitLabel={secret ? 'Save' : 'Create secret'}
      invalidate={['/v1/secrets']}
      success="Secret saved"
      onSubmit={save}
      onClose={onClose}
    >
      {!secret && (
        <Field label="Name" hint="The variable that holds the placeholder: letters, digits and _.">
          <Input
            mono
            required
            pattern="[A-Za-z_][A-Za-z0-9_]*"
            maxLength={128}
            placeholder="API_TOKEN"
            {...bind('name')}
          />
        </Field>
      )}
      <Field
        label="Value"
        hint={
          secret
            ? 'Leave it empty to keep the value. To add a host, you must enter it again.'
            : 'One line. It can never be read back.'
        }
      >
        <Input type="password" autoComplete="new-password" required={!secret} {...bind('value')} />
      </Field>
      <Field
        label="Hosts"
        hint="One a line, such as api.example.com or *.example.com. A sandbox's policy must allow them too."
      >
        <Textarea mono required={secret?.hosts.length !== 0} rows={3} {...bind('hosts')} />
      </Field>
      <Field label="Description">
        <Input {...bind('description')} />
      </Field>
    </FormDialog>
  )
}
