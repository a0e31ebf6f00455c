import { Globe } from 'lucide-react'
import { useState } from 'react'
import { api, invalidate, ok, useApi, useCan, usePaged, type Schema } from '@/api'
import { formatNumber } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import {
  Badge,
  Button,
  Card,
  Empty,
  Field,
  FormDialog,
  Input,
  LinkButton,
  Loaded,
  Notice,
  Segmented,
  Select,
  Table,
  Time,
  toast,
  Toolbar,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { hostAndPort, networkRule, withRule } from '../../policy/rules'

type Connection = Schema<'Connection'>

/** The most that the API gives. It has no further pages, and no filter. */
const mostRows = 1000

const decisions = {
  allowed: { label: 'Allowed', tone: 'ok' },
  blocked: { label: 'Blocked', tone: 'danger' },
  asked: { label: 'Asked', tone: 'warn' },
  would_block: { label: 'Would block', tone: 'info' },
} as const

const reasons: Partial<Record<string, string>> = {
  not_allowed: 'No rule allows it',
  denied: 'A rule denies it',
  above_ceiling: 'Beyond the tenant’s ceiling',
  approval_required: 'Needs an approval',
  closed_address: 'A private address',
  name_mismatch: 'Not the name that was looked up',
  unsupported_protocol: 'Unsupported protocol',
  connection_limit: 'Too many connections',
}

/** The sandbox chose the name, so one that a rule would read as a pattern or a range is never offered. */
function isPlainHost(host: string): boolean {
  return /^[\w.:-]+$/.test(host)
}

/** An allow rule helps only where nothing stronger stood in the way. */
function canBeAllowed({ decision, reason }: Connection): boolean {
  return decision === 'asked' || (decision === 'blocked' && reason === 'not_allowed')
}

export function Connections({ sandbox }: { sandbox: Schema<'Sandbox'> }) {
  const can = useCan()
  const [filter, setFilter] = useSearchParam('decision')
  const [editing, setEditing] = useState<{ connection: Connection; list: 'allow' | 'deny' }>()
  const alive = sandbox.state !== 'deleted' && sandbox.state !== 'failed'
  const query = useApi(
    '/v1/sandboxes/{sandbox}/connections',
    { path: { sandbox: sandbox.id }, query: { limit: mostRows } },
    { refetchInterval: alive ? 3000 : undefined },
  )
  const policy = useApi('/v1/sandboxes/{sandbox}/policy', { path: { sandbox: sandbox.id } }, { enabled: alive }).data
  const action = (connection: Connection) => {
    const list = canBeAllowed(connection) ? 'allow' : connection.decision === 'allowed' ? 'deny' : undefined
    if (!alive || !list || !isPlainHost(connection.host)) return null
    const target = hostAndPort(connection.host, connection.port)
    const ruled = policy?.network.deny?.includes(target)
      ? 'Now denied'
      : list === 'allow' && policy?.network.allow?.includes(target) && 'Now allowed'
    if (ruled) return <span className="muted small nowrap">{ruled}</span>
    const verb = list === 'allow' ? 'Allow' : 'Deny'
    return (
      can(list === 'allow' ? 'sandboxes:widen' : 'sandboxes:write') && (
        <Button
          size="sm"
          variant={list === 'allow' ? 'secondary' : 'ghost'}
          aria-label={`${verb} ${target}`}
          onClick={() => setEditing({ connection, list })}
        >
          {verb}…
        </Button>
      )
    )
  }
  return (
    <div className="stack">
      <Toolbar>
        <Segmented
          label="Decision"
          value={filter}
          onChange={setFilter}
          options={[
            { value: '', label: 'All' },
            ...Object.entries(decisions).map(([value, { label }]) => ({ value, label })),
          ]}
        />
        <span className="spacer" />
        <span className="muted small">Repeats are counted at the end of each minute.</span>
      </Toolbar>
      {query.data?.items.length === mostRows && (
        <Notice
          title={`Only the ${formatNumber(mostRows)} most recent rows are listed`}
          action={
            <LinkButton size="sm" href={`/audit?sandbox=${sandbox.id}&action=network.*`}>
              Open the audit log
            </LinkButton>
          }
        >
          A filter looks only among these.
        </Notice>
      )}
      <Card flush>
        <Loaded query={query}>
          {({ items }) => (
            <Table
              label="Connections"
              rows={items.filter(({ decision }) => !filter || decision === filter)}
              rowKey={({ decision, host, port }) => `${decision} ${host} ${port}`}
              empty={
                <Empty icon={Globe} title={filter ? 'No such connections' : 'No connections yet'}>
                  Every attempt to reach the outside is listed here, whether or not the policy let it through.
                </Empty>
              }
              columns={[
                {
                  header: 'Decision',
                  cell: ({ decision }) => <Badge tone={decisions[decision].tone}>{decisions[decision].label}</Badge>,
                },
                {
                  header: 'Host',
                  cell: ({ host, port }) =>
                    host ? (
                      <Untrusted text={hostAndPort(host, port)} exact />
                    ) : (
                      <span className="muted">Many hosts</span>
                    ),
                },
                items.some(({ method }) => method) && {
                  header: 'Last request',
                  wide: true,
                  cell: ({ method = '', path = '' }) => (
                    <span className="mono muted one-line">
                      <Untrusted text={`${method} ${path}`.slice(0, 80)} />
                    </span>
                  ),
                },
                {
                  header: 'Why',
                  wide: true,
                  cell: ({ reason = '' }) => <span className="muted">{reasons[reason] ?? reason}</span>,
                },
                { header: 'Count', wide: true, align: 'end', cell: ({ count }) => formatNumber(count) },
                { header: 'Last seen', wide: true, cell: ({ last_at }) => <Time value={last_at} /> },
                { header: 'Actions', hideHeader: true, align: 'end', cell: action },
              ]}
            />
          )}
        </Loaded>
      </Card>
      {editing && <RuleDialog sandbox={sandbox.id} {...editing} onClose={() => setEditing(undefined)} />}
    </div>
  )
}

function RuleDialog({
  sandbox,
  connection,
  list,
  onClose,
}: {
  sandbox: string
  connection: Connection
  list: 'allow' | 'deny'
  onClose: () => void
}) {
  const editsProfiles = useCan()('policies:write')
  const used = useApi('/v1/sandboxes/{sandbox}/policy', { path: { sandbox } }).data?.profiles ?? []
  const profiles = usePaged('/v1/profiles', {}, { all: true, enabled: editsProfiles }).items.filter(
    ({ name, shared }) => editsProfiles && !shared && used.includes(name),
  )
  const [text, setText] = useState(hostAndPort(connection.host, connection.port))
  const [profile, setProfile] = useState('')
  // A PATCH replaces all network rules, so it starts from the very latest.
  const add = async () => {
    const rule = networkRule.parse(text.trim())
    if (profile) {
      const params = { path: { profile } }
      const { policy } = await ok(api.GET('/v1/profiles/{profile}', { params }))
      await api.PATCH('/v1/profiles/{profile}', {
        params,
        body: { policy: { ...policy, network: withRule(policy.network ?? {}, list, rule) } },
      })
    } else {
      const params = { path: { sandbox } }
      const { network } = await ok(api.GET('/v1/sandboxes/{sandbox}', { params }))
      await api.PATCH('/v1/sandboxes/{sandbox}', { params, body: { network: withRule(network, list, rule) } })
    }
    toast('The rule is in force')
    await invalidate('/v1/sandboxes', '/v1/profiles')
  }
  return (
    <FormDialog
      title={list === 'allow' ? 'Allow this host' : 'Deny this host'}
      description="The rule takes effect at once."
      submitLabel="Add rule"
      onSubmit={add}
      onClose={onClose}
    >
      <Field label="Rule" hint="To narrow it, add methods and paths: api.example.com:443 GET /v1/*">
        <Input mono required value={text} onChange={(event) => setText(event.target.value)} />
      </Field>
      {profiles.length > 0 && (
        <Field label="Applies to">
          <Select value={profile} onChange={(event) => setProfile(event.target.value)}>
            <option value="">This sandbox</option>
            {profiles.map(({ id, name }) => (
              <option key={id} value={id}>
                Every sandbox with the profile {name}
              </option>
            ))}
          </Select>
        </Field>
      )}
    </FormDialog>
  )
}
