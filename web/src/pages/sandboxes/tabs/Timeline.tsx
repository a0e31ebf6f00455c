import { History, Search } from 'lucide-react'
import { usePaged, type Schema } from '@/api'
import { useSearchParam } from '@/lib/search'
import { Actor, useActorNames, type ActorNames } from '@/pages/audit/Actor'
import { EventDialog, OutcomeBadge, summarize } from '@/pages/audit/AuditEvent'
import {
  Badge,
  Button,
  Card,
  Empty,
  ErrorNotice,
  ErrorState,
  LinkButton,
  Loading,
  openDialog,
  Segmented,
  staleTitle,
  Time,
  Toolbar,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'

const kinds = [
  { value: '', label: 'All' },
  { value: 'command', label: 'Commands' },
  { value: 'process', label: 'Processes' },
  { value: 'terminal', label: 'Terminals' },
  { value: 'code', label: 'Code' },
  { value: 'file', label: 'Files' },
  { value: 'network', label: 'Network' },
  { value: 'approval', label: 'Approvals' },
  { value: 'takeover', label: 'Takeover' },
  { value: 'sandbox', label: 'Lifecycle' },
]

export function Timeline({ sandbox }: { sandbox: string }) {
  const [kind, setKind] = useSearchParam('kind')
  const list = usePaged(
    '/v1/audit-events',
    { query: { sandbox, reads: false, action: kind ? `${kind}.*` : undefined } },
    { refetchInterval: 5000 },
  )
  const names = useActorNames(list.items.flatMap(({ actor, delegators }) => [actor, ...delegators]))
  return (
    <div className="stack">
      <Toolbar>
        <Segmented label="Kind of event" value={kind} onChange={setKind} options={kinds} />
        <span className="spacer" />
        <LinkButton href={`/audit?sandbox=${sandbox}`} icon={Search}>
          Search and export
        </LinkButton>
      </Toolbar>
      {list.error && list.items.length > 0 && <ErrorNotice title={staleTitle} error={list.error} />}
      <Card flush>
        {list.isPending ? (
          <Loading label="Loading events" />
        ) : list.items.length > 0 ? (
          <ol className="timeline" aria-label="Timeline">
            {list.items.map((event) => (
              <Entry key={event.id} event={event} names={names} />
            ))}
          </ol>
        ) : list.error ? (
          <ErrorState error={list.error} retry={list.refetch} />
        ) : (
          <Empty icon={History} title="No such events" />
        )}
      </Card>
      {list.hasMore && (
        <div>
          <Button busy={list.isLoadingMore} onClick={list.loadMore}>
            Load earlier events
          </Button>
        </div>
      )}
    </div>
  )
}

function Entry({ event, names }: { event: Schema<'AuditEvent'>; names: ActorNames }) {
  const stopped = event.outcome === 'refused' || event.outcome === 'failed'
  const exit = event.details.exit_code
  return (
    <li>
      <button
        type="button"
        onClick={() => openDialog((close) => <EventDialog event={event} names={names} onClose={close} />)}
      >
        <span className="muted small">
          <Time value={event.time} absolute />
        </span>
        <span className="timeline-dot" data-trouble={stopped || event.action === 'network.blocked' ? '' : undefined} />
        <span className="strong truncate">{event.action}</span>
        <span className="mono truncate">
          <Untrusted text={summarize(event)} />
        </span>
        <span className="row small">
          {stopped && <OutcomeBadge event={event} />}
          {typeof exit === 'number' && exit !== 0 && <Badge tone="warn">Exit {exit}</Badge>}
          <span className="timeline-actor truncate">
            <Actor actor={event.actor} names={names} />
          </span>
        </span>
      </button>
    </li>
  )
}
