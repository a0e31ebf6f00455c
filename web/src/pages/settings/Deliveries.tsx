import { Send } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, useAction, usePaged, type Schema } from '@/api'
import { capitalize, formatMillis } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import {
  Badge,
  Button,
  Card,
  CodeBlock,
  Details,
  Dialog,
  Empty,
  Id,
  openDialog,
  PagedTable,
  Segmented,
  Time,
  type Tone,
} from '@/ui'

type Delivery = Schema<'WebhookDelivery'>

const tones: Record<Delivery['state'], Tone> = { pending: 'warn', succeeded: 'ok', failed: 'danger' }

function answer(attempt?: Schema<'WebhookAttempt'>): string {
  return attempt?.status ? `HTTP ${attempt.status}` : (attempt?.error ?? 'Not tried yet')
}

export function Deliveries({ webhook, canWrite }: { webhook: string; canWrite: boolean }): ReactNode {
  const [state, setState] = useSearchParam('state')
  const deliveries = usePaged(
    '/v1/webhooks/{webhook}/deliveries',
    { path: { webhook }, query: { state: (state || undefined) as Delivery['state'] | undefined } },
    { refetchInterval: 3000, keepPrevious: true },
  )
  const redeliver = useAction(
    (delivery: string) =>
      api.POST('/v1/webhooks/{webhook}/deliveries/{delivery}/redeliver', { params: { path: { webhook, delivery } } }),
    { invalidate: ['/v1/webhooks'], success: 'Queued again' },
  )
  const options = ['', ...Object.keys(tones)].map((value) => ({ value, label: capitalize(value || 'all') }))
  return (
    <Card
      title="Deliveries"
      description="Kept for 7 days."
      flush
      actions={<Segmented label="State" value={state} onChange={setState} options={options} />}
    >
      <PagedTable
        label="Deliveries"
        list={deliveries}
        rowKey={(delivery) => delivery.id}
        empty={<Empty icon={Send} title={state ? `No ${state} deliveries` : 'Nothing has been sent yet'} />}
        columns={[
          {
            header: 'Event',
            cell: (delivery) => (
              <button
                type="button"
                className="link-button mono"
                onClick={() => openDialog((close) => <Attempts delivery={delivery} onClose={close} />)}
              >
                {delivery.type}
              </button>
            ),
          },
          {
            header: 'State',
            cell: ({ state }) => (
              <Badge dot tone={tones[state]}>
                {capitalize(state)}
              </Badge>
            ),
          },
          {
            header: 'Last answer',
            wide: true,
            cell: ({ attempts }) => <span className="truncate">{answer(attempts.at(-1))}</span>,
          },
          { header: 'Attempts', wide: true, cell: ({ attempts }) => attempts.length },
          { header: 'Next try', wide: true, cell: (delivery) => <Time value={delivery.next_attempt_at} /> },
          { header: 'Created', cell: (delivery) => <Time value={delivery.created_at} /> },
          canWrite && {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: ({ id }) => (
              <Button
                size="sm"
                busy={redeliver.isPending && redeliver.variables === id}
                onClick={() => redeliver.mutate(id)}
              >
                Send again
              </Button>
            ),
          },
        ]}
      />
    </Card>
  )
}

function Attempts({ delivery, onClose }: { delivery: Delivery; onClose: () => void }): ReactNode {
  return (
    <Dialog title={`Delivery of ${delivery.type}`} size="wide" onClose={onClose}>
      <Details
        items={[
          ['Message', <Id value={delivery.message_id} />],
          !!delivery.event && ['Audit event', <Id value={delivery.event} />],
        ]}
      />
      {delivery.attempts.length === 0 && <p className="muted">Not tried yet.</p>}
      {delivery.attempts.map((attempt) => (
        <div key={attempt.started_at} className="stack-sm">
          <div className="row">
            <strong className="wrap spacer">{answer(attempt)}</strong>
            <span className="muted small">
              <Time value={attempt.started_at} absolute /> · {formatMillis(attempt.duration_ms)}
            </span>
          </div>
          {attempt.response && <CodeBlock label="Answer" code={attempt.response} wrap />}
        </div>
      ))}
    </Dialog>
  )
}
