import { invalidate, useEventStream, usePaged, type Schema } from '@/api'
import './approvals.css'

/** A tenant can have 500 pending, so one page holds them all. `PendingCount` keeps this fresh. */
export function usePendingApprovals() {
  return usePaged('/v1/approvals', { query: { state: 'pending', limit: 500 } })
}

/** The count in the navigation. It holds the dashboard's one stream of approvals. */
export function PendingCount() {
  useEventStream<Schema<'ApprovalStreamEvent'>>(
    '/v1/approvals/follow',
    (events) => {
      if (events.some((event) => event.type !== 'keepalive')) void invalidate('/v1/approvals')
    },
    { reconnect: true },
  )
  const count = usePendingApprovals().items.length
  return (
    <span role="status">
      {count > 0 && (
        <span className="approval-count">
          {count}
          <span className="sr-only"> pending</span>
        </span>
      )}
    </span>
  )
}
