import { Inbox } from 'lucide-react'
import { useState } from 'react'
import { usePaged, type Schema } from '@/api'
import { useSearchParam } from '@/lib/search'
import {
  Badge,
  Button,
  Card,
  Empty,
  ErrorNotice,
  ErrorState,
  Loading,
  Page,
  PagedTable,
  Reconnecting,
  Select,
  staleTitle,
  Tabs,
  Time,
  Toolbar,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { Actor } from '@/pages/audit/Actor'
import { SandboxLink } from '../sandboxes/parts'
import { ApprovalCard } from './ApprovalCard'
import { usePendingApprovals } from './pending'
import { approvalStates, subjectOf } from './subject'
import { WithdrawButton } from './WithdrawButton'

type Approval = Schema<'Approval'>

const pageSize = 25

export function Approvals() {
  const pending = usePendingApprovals()
  const refusal = pending.stream.state === 'failed' && pending.stream.error
  return (
    <Page
      title="Approvals"
      description="Agents ask here for more than their policy gives. Silence is a denial."
      // A notice that came and went would move the buttons under the pointer.
      badge={pending.stale && !refusal && <Reconnecting />}
    >
      {refusal && <ErrorNotice title={staleTitle} error={refusal} />}
      <Tabs
        label="Approvals"
        tabs={[
          { id: 'inbox', label: 'Inbox', count: pending.items.length || undefined, content: <PendingList /> },
          { id: 'history', label: 'History', content: <History /> },
        ]}
      />
    </Page>
  )
}

function PendingList() {
  const pending = usePendingApprovals()
  const [shown, setShown] = useState(pageSize)
  // New requests go last and settled ones keep their place, so that no other button slides under the pointer.
  const [seen, setSeen] = useState<Approval[]>([])
  const arrived = pending.items.filter((approval) => !seen.some(({ id }) => id === approval.id))
  if (arrived.length > 0) setSeen([...seen, ...arrived.toReversed()])
  const waiting = new Map(pending.items.map((approval) => [approval.id, approval]))

  if (pending.isPending) return <Loading label="Loading approvals" />
  if (pending.error && seen.length === 0)
    return <ErrorState error={pending.error} retry={() => void pending.refetch()} />
  if (seen.length === 0) {
    return (
      <Card>
        <Empty icon={Inbox} title="Nothing is waiting">
          A request for a host, a secret or a command appears here as soon as an agent makes it.
        </Empty>
      </Card>
    )
  }
  return (
    <div className="stack approval-list">
      {seen.slice(0, shown).map((approval) => (
        <ApprovalCard
          key={approval.id}
          approval={waiting.get(approval.id) ?? approval}
          waiting={waiting.has(approval.id)}
        />
      ))}
      <div className="row">
        {seen.length > shown && <Button onClick={() => setShown(shown + pageSize)}>Show more</Button>}
        {seen.length > waiting.size && (
          <Button onClick={() => setSeen(seen.filter(({ id }) => waiting.has(id)))}>Clear settled requests</Button>
        )}
      </div>
    </div>
  )
}

function History() {
  const [state, setState] = useSearchParam('state')
  const list = usePaged('/v1/approvals', { query: { state: (state || undefined) as Approval['state'] | undefined } })
  return (
    <div className="stack">
      <Toolbar>
        <Select aria-label="State" value={state} onChange={(event) => setState(event.target.value)}>
          <option value="">Any state</option>
          {Object.entries(approvalStates).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </Select>
      </Toolbar>
      <Card flush>
        <PagedTable
          list={list}
          label="Approvals"
          rowKey={(approval) => approval.id}
          empty={<Empty title="No approvals">Those that are over are kept for 30 days.</Empty>}
          columns={[
            {
              header: 'State',
              cell: ({ state }) => <Badge tone={approvalStates[state].tone}>{approvalStates[state].label}</Badge>,
            },
            {
              header: 'Request',
              cell: (approval) => (
                <div className="approval-summary">
                  <Untrusted text={subjectOf(approval)} exact />
                  <div className="muted small">
                    <Untrusted text={approval.reason} />
                  </div>
                  {approval.note && (
                    <div className="muted small">
                      Note: <Untrusted text={approval.note} />
                    </div>
                  )}
                </div>
              ),
            },
            { header: 'Sandbox', wide: true, cell: (approval) => <SandboxLink id={approval.sandbox} /> },
            { header: 'Asked by', wide: true, cell: (approval) => <Actor actor={approval.asked_by} /> },
            {
              header: 'Decided by',
              wide: true,
              cell: (approval) => approval.decided_by && <Actor actor={approval.decided_by} />,
            },
            { header: 'Asked', wide: true, cell: (approval) => <Time value={approval.created_at} /> },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (approval) =>
                approval.state === 'granted' && <WithdrawButton approval={approval.id} subject={subjectOf(approval)} />,
            },
          ]}
        />
      </Card>
    </div>
  )
}
