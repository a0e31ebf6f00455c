import { Ticket } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, ok, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { formatNumber, stateName } from '@/lib/format'
import {
  Badge,
  Button,
  Card,
  CodeBlock,
  confirm,
  Empty,
  Field,
  FormDialog,
  Input,
  PagedTable,
  Select,
  showSecret,
  Time,
} from '@/ui'

const path = '/v1/admin/join-tokens'

const agentCommand = `sudo gloveboxd agent \\
  --join-token-file join-token \\
  --scheduler scheduler.example.com:7071 \\
  --listen HOST_ADDRESS:7402 \\
  --data-dir /var/lib/glovebox`

export function JoinTokens(): ReactNode {
  const tokens = usePaged(path)
  const revoke = ({ id, name }: Schema<'JoinToken'>): unknown =>
    confirm({
      title: `Revoke ${name || id}?`,
      body: 'No more hosts can join with it. Those that have joined stay.',
      action: 'Revoke',
      run: () => api.DELETE(`${path}/{join_token}`, { params: { path: { join_token: id } } }),
      invalidate: [path],
      success: 'Join token revoked',
    })
  return (
    <Card flush>
      <PagedTable
        label="Join tokens"
        list={tokens}
        rowKey={(token) => token.id}
        empty={
          <Empty icon={Ticket} title="No join tokens">
            Adding a host makes one.
          </Empty>
        }
        columns={[
          {
            header: 'Name',
            cell: ({ id, name }) => (name ? <strong className="wrap">{name}</strong> : <code>{id}</code>),
          },
          {
            header: 'State',
            cell: ({ state }) => (
              <Badge dot tone={state === 'active' ? 'ok' : 'neutral'}>
                {stateName(state)}
              </Badge>
            ),
          },
          { header: 'Used', cell: ({ used, uses }) => `${formatNumber(used)} of ${formatNumber(uses)}` },
          { header: 'Expires', wide: true, cell: (token) => <Time value={token.expires_at} /> },
          { header: 'Created', wide: true, cell: (token) => <Time value={token.created_at} /> },
          {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: (token) =>
              token.state === 'active' && (
                <Button size="sm" onClick={() => revoke(token)}>
                  Revoke
                </Button>
              ),
          },
        ]}
      />
    </Card>
  )
}

export function CreateJoinToken({ onClose }: { onClose: () => void }): ReactNode {
  const { values, bind } = useFields({ name: '', uses: '1', hours: '1' })
  const create = async (): Promise<void> => {
    const body = {
      name: values.name.trim() || undefined,
      uses: Number(values.uses),
      ttl_seconds: Number(values.hours) * 3600,
    }
    showSecret(
      'Join token',
      (await ok(api.POST(path, { body }))).token,
      <>
        <p>
          Save it on the host as <code>join-token</code>, and start the agent with your own addresses. If the object
          store is a folder, add <code>--object-store</code>.
        </p>
        <CodeBlock label="Command" code={agentCommand} />
      </>,
    )
  }
  return (
    <FormDialog
      title="Add a host"
      description="A host joins with a token. Guard it well: a host is given tenants' sandboxes and secrets."
      submitLabel="Create join token"
      invalidate={[path]}
      onSubmit={create}
      onClose={onClose}
    >
      <Field label="Name">
        <Input maxLength={128} placeholder="rack-2" {...bind('name')} />
      </Field>
      <div className="grid-2">
        <Field label="Hosts that may join">
          <Input type="number" required min={1} {...bind('uses')} />
        </Field>
        <Field label="Valid for">
          <Select {...bind('hours')}>
            <option value={1}>1 hour</option>
            <option value={24}>1 day</option>
            <option value={24 * 30}>30 days</option>
            <option value={24 * 365}>1 year</option>
          </Select>
        </Field>
      </div>
    </FormDialog>
  )
}
