import { useRef, useState } from 'react'
import { useEventStream, type Schema } from '@/api'

type Summary = Schema<'SandboxSummary'>

/** All of the tenant's sandboxes, newest first, from one stream. After a break the old list stands until the new one is whole. */
export function useLiveSandboxes() {
  const [sandboxes, setSandboxes] = useState<Summary[]>()
  const known = useRef({ byId: new Map<string, { sandbox: Summary; created: number }>(), whole: false })
  const stream = useEventStream<Schema<'SandboxStreamEvent'>>(
    '/v1/sandboxes/follow',
    (events) => {
      const { byId } = known.current
      for (const event of events) {
        for (const sandbox of event.sandboxes ?? [])
          byId.set(sandbox.id, { sandbox, created: Date.parse(sandbox.created_at) })
        for (const id of event.removed ?? []) byId.delete(id)
        if (event.type === 'ready') known.current.whole = true
      }
      if (known.current.whole && events.some((event) => event.type !== 'keepalive')) {
        setSandboxes([...byId.values()].sort((a, b) => b.created - a.created).map(({ sandbox }) => sandbox))
      }
    },
    {
      reconnect: true,
      onConnect: () => {
        known.current = { byId: new Map(), whole: false }
      },
    },
  )
  return { sandboxes, ...stream }
}
