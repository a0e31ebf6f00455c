import { Download, RefreshCw, ScrollText, ShieldCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { useSearch } from 'wouter/use-browser-location'
import { api, apiUrl, ok, useAction, useMe, usePaged, type Schema } from '@/api'
import { download } from '@/lib/download'
import { capitalize, formatDateTime, plural } from '@/lib/format'
import { setSearchParam, useSearchParam } from '@/lib/search'
import { TenantSelect } from '@/pages/admin/TenantSelect'
import {
  Button,
  Card,
  Checkbox,
  Empty,
  Field,
  FilterInput,
  IconButton,
  Id,
  Menu,
  Notice,
  openDialog,
  Page,
  PagedTable,
  Select,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { Actor, useActorNames, type ActorNames } from './Actor'
import { EventDialog, OutcomeBadge, outcomeTones, summarize } from './AuditEvent'

const filterNames = ['action', 'outcome', 'actor', 'sandbox', 'trace_id', 'since', 'until'] as const
type Filters = Partial<Record<(typeof filterNames)[number], string>> & { outcome?: Schema<'AuditOutcome'> }

const shortTime = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
})

const commonActions = [
  'approval.*',
  'command.exec',
  'file.*',
  'key.*',
  'member.*',
  'network.*',
  'process.*',
  'sandbox.*',
  'secret.*',
  'session.*',
  'snapshot.*',
  'takeover.*',
  'terminal.*',
]

/** A tenant's log, or for an admin the platform's and any tenant's. */
export function AuditLog(): ReactNode {
  const { admin } = useMe()
  const [path, navigate] = useLocation()
  const search = new URLSearchParams(useSearch())
  const [chosenTenant, setTenant] = useSearchParam('tenant')
  const [reads, setReads] = useSearchParam('reads')
  const filters: Filters = Object.fromEntries(
    [...search].filter(([name, value]) => value && filterNames.some((known) => known === name)),
  )
  const filtered = Object.keys(filters).length > 0
  const tenant = (admin && chosenTenant) || undefined
  const base = admin ? '/v1/admin/audit-events' : '/v1/audit-events'
  const query = { ...filters, tenant, reads: reads === 'true' }
  const events = usePaged(base, { query }, { keepPrevious: true })
  const names = useActorNames(events.items.flatMap((event) => [event.actor, ...event.delegators]))
  const verify = useAction((of: string | undefined) =>
    ok(
      admin
        ? api.GET('/v1/admin/audit-events/verify', { params: { query: { tenant: of } } })
        : api.GET('/v1/audit-events/verify'),
    ),
  )
  const verdict = verify.variables === tenant && verify.data
  const save = (format: 'csv' | 'jsonl'): void =>
    download(apiUrl(`${base}/export`, { query: { ...query, format } }), `audit.${format}`)

  return (
    <Page
      title="Audit log"
      description="Who did what, newest first. Each event is chained to the one before by a hash."
      actions={
        <>
          <IconButton icon={RefreshCw} label="Refresh" onClick={events.refetch} />
          <Button icon={ShieldCheck} busy={verify.isPending} onClick={() => verify.mutate(tenant)}>
            Verify chain
          </Button>
          <Menu
            label="Export"
            trigger={
              <>
                <Download />
                Export
              </>
            }
            items={[
              { label: 'CSV', disabled: !!events.error, onSelect: () => save('csv') },
              { label: 'JSON Lines', disabled: !!events.error, onSelect: () => save('jsonl') },
            ]}
          />
        </>
      }
    >
      {verdict && <Verification result={verdict} />}
      <div className="audit-filters" role="search">
        {admin && (
          <Field label="Log">
            <TenantSelect
              none="The platform's"
              value={chosenTenant}
              onChange={({ target }) => setTenant(target.value)}
            />
          </Field>
        )}
        <FilterFields filters={filters} names={names} />
        <div className="row">
          <Checkbox
            label="Include reads"
            checked={reads === 'true'}
            onChange={(checked) => setReads(checked ? 'true' : '')}
          />
          {filtered && (
            <Button
              size="sm"
              variant="ghost"
              onClick={() => navigate(tenant ? `${path}?${new URLSearchParams({ tenant })}` : path)}
            >
              Clear
            </Button>
          )}
        </div>
      </div>
      <Card flush>
        <PagedTable
          label="Audit events"
          list={events}
          rowKey={(event) => event.id}
          empty={
            <Empty icon={ScrollText} title={filtered ? 'No event matches' : 'No events yet'}>
              {filtered && 'Try fewer filters, or include reads.'}
            </Empty>
          }
          columns={[
            {
              header: 'Time',
              cell: (event) => (
                <span className="muted">
                  <time className="num audit-time" dateTime={event.time} title={formatDateTime(event.time)}>
                    {shortTime.format(new Date(event.time))}
                  </time>
                </span>
              ),
            },
            {
              header: 'Action',
              cell: (event) => (
                <button type="button" className="link-button mono" onClick={() => inspect(event, names, !admin)}>
                  {event.action}
                </button>
              ),
            },
            { header: 'Outcome', cell: (event) => <OutcomeBadge event={event} /> },
            {
              header: 'Actor',
              wide: true,
              cell: (event) => (
                <span className="audit-actor truncate">
                  <Actor actor={event.actor} names={names} />
                </span>
              ),
            },
            {
              header: 'Sandbox',
              wide: true,
              cell: ({ sandbox }) =>
                sandbox &&
                (admin ? (
                  <code>{sandbox.slice(0, 8)}</code>
                ) : (
                  <Link className="mono" href={`/sandboxes/${sandbox}`}>
                    {sandbox.slice(0, 8)}
                  </Link>
                )),
            },
            {
              header: 'About',
              grow: true,
              wide: true,
              cell: (event) => (
                <span className="mono muted truncate">
                  <Untrusted text={summarize(event)} />
                </span>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  )
}

function inspect(event: Schema<'AuditEvent'>, names: ActorNames, linked: boolean): void {
  openDialog((close) => {
    const only = (label: string, name: keyof Filters, value?: string): ReactNode =>
      value && (
        <Button
          onClick={() => {
            setSearchParam(name, value)
            close()
          }}
        >
          Only this {label}
        </Button>
      )
    const footer = (
      <>
        {only('actor', 'actor', event.actor)}
        {only('sandbox', 'sandbox', event.sandbox)}
        {only('trace', 'trace_id', event.trace_id)}
      </>
    )
    return <EventDialog event={event} names={names} linked={linked} footer={footer} onClose={close} />
  })
}

/** An instant as a datetime-local input takes it. The address keeps it in UTC, to mean the same wherever it is opened. */
function localTime(instant = ''): string {
  const time = new Date(instant)
  return isNaN(time.getTime())
    ? ''
    : new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16)
}

function FilterFields({ filters, names }: { filters: Filters; names: ActorNames }): ReactNode {
  const text = (name: keyof Filters, tidy = (value: string) => value) => ({
    value: filters[name] ?? '',
    onCommit: (value: string) => setSearchParam(name, value && tidy(value)),
  })
  const time = (name: 'since' | 'until') => ({
    ...text(name, (value) => new Date(value).toISOString()),
    value: localTime(filters[name]),
  })
  const actorNamed = (name: string): string => [...names].find(([, known]) => known === name)?.[0] ?? name
  return (
    <>
      <Field label="Action">
        <FilterInput
          list="audit-actions"
          placeholder="command.exec or file.*"
          {...text('action', (value) => value.toLowerCase().replace(/^(\w+)\.?$/, '$1.*'))}
        />
        <datalist id="audit-actions">
          {commonActions.map((action) => (
            <option key={action} value={action} />
          ))}
        </datalist>
      </Field>
      <Field label="Outcome">
        <Select value={filters.outcome ?? ''} onChange={({ target }) => setSearchParam('outcome', target.value)}>
          <option value="">Any</option>
          {Object.keys(outcomeTones).map((outcome) => (
            <option key={outcome} value={outcome}>
              {capitalize(outcome)}
            </option>
          ))}
        </Select>
      </Field>
      <Field label="Actor">
        <FilterInput list="audit-actors" placeholder="key:… or user:…" {...text('actor', actorNamed)} />
        <datalist id="audit-actors">
          {[...names].map(([actor, name]) => (
            <option key={actor} value={actor} label={name} />
          ))}
        </datalist>
      </Field>
      <Field label="Sandbox">
        <FilterInput placeholder="Its id" {...text('sandbox')} />
      </Field>
      <Field label="Trace">
        <FilterInput placeholder="Its id" {...text('trace_id')} />
      </Field>
      <Field label="From">
        <FilterInput type="datetime-local" min="2000-01-01T00:00" max="2999-12-31T00:00" {...time('since')} />
      </Field>
      <Field label="Until">
        <FilterInput type="datetime-local" min="2000-01-01T00:00" max="2999-12-31T00:00" {...time('until')} />
      </Field>
    </>
  )
}

function Verification({ result }: { result: Schema<'AuditVerification'> }): ReactNode {
  if (!result.intact) {
    return (
      <Notice tone="danger" title={`The chain is broken at event ${result.fault?.sequence}`}>
        {result.fault?.detail}
      </Notice>
    )
  }
  return (
    <Notice tone="ok" title={`The chain of ${plural(result.events, 'event')} is intact`}>
      {result.anchor && (
        <>
          Keep its end elsewhere, to check against later: <Id value={result.anchor} />
        </>
      )}
    </Notice>
  )
}
