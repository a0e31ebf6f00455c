import { useState } from 'react'
import { api, invalidate, ok, queryClient, useApi, useEventStream, type Schema } from '@/api'
import { useVisible } from '@/lib/visible'

const route = '/v1/sandboxes/{sandbox}'

/** Not all that is below the sandbox: a request for its files would wake one that has just paused. */
function readAgain(): void {
  void queryClient.invalidateQueries({ queryKey: [route] })
}

/**
 * A sandbox, kept up to date by a stream. `current` is false for what was read before the page opened or while it was
 * hidden: the sandbox may have paused since, and a request to one that resumes by itself would wake it.
 */
export function useLiveSandbox(id: string) {
  const query = useApi(route, { path: { sandbox: id } }, { insist: true })
  const stream = useEventStream<Schema<'SandboxStreamEvent'>>(
    query.data && query.data.state !== 'deleted' ? `/v1/sandboxes/follow?sandbox=${id}` : null,
    (events) => {
      if (events.every((event) => event.type === 'keepalive')) return
      readAgain()
      void invalidate(`${route}/takeover`, `${route}/lineage`)
    },
    { reconnect: true },
  )
  const visible = useVisible()
  const [doubtedRead, setDoubtedRead] = useState(query.dataUpdatedAt)
  if (!visible && doubtedRead !== query.dataUpdatedAt) setDoubtedRead(query.dataUpdatedAt)
  return { query, stream, current: visible && doubtedRead !== query.dataUpdatedAt }
}

/** Asks the server, for what connects even while the page is hidden. If the answer is no, the page learns of it too. */
export async function isRunning(sandbox: string, signal: AbortSignal): Promise<boolean> {
  const { state } = await ok(api.GET(route, { params: { path: { sandbox } }, signal }))
  if (state !== 'running') readAgain()
  return state === 'running'
}
