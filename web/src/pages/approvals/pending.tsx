import { useEffect } from 'react'
import { invalidate, useEventStream, usePaged, type Schema, type StreamStatus } from '@/api'
import { createStore, useStore } from '@/lib/store'
import { staleTitle } from '@/ui'
import './approvals.css'

const streamStatus = createStore<StreamStatus>({ state: 'connecting' })

/** A tenant can have 500 pending, so one page holds them all. `PendingCount` keeps this fresh. */
export function usePendingApprovals() {
  const list = usePaged('/v1/approvals', { query: { state: 'pending', limit: 500 } }, { insist: true })
  const stream = useStore(streamStatus)
  return { ...list, stream, stale: Boolean(list.error ?? stream.error) }
}

/** The count in the navigation. It holds the dashboard's one stream of approvals. */
export function PendingCount() {
  const stream = useEventStream<Schema<'ApprovalStreamEvent'>>(
    '/v1/approvals/follow',
    (events) => {
      if (events.some((event) => event.type !== 'keepalive')) void invalidate('/v1/approvals')
    },
    { reconnect: true },
  )
  useEffect(() => streamStatus.set(stream), [stream])
  const { items, stale } = usePendingApprovals()
  return (
    <span role="status">
      {stale ? (
        <span className="approval-count" title={staleTitle}>
          ?<span className="sr-only"> pending</span>
        </span>
      ) : (
        items.length > 0 && (
          <span className="approval-count">
            {items.length}
            <span className="sr-only"> pending</span>
          </span>
        )
      )}
    </span>
  )
}
