import { useEffect, useEffectEvent, useRef, useState } from 'react'
import { useVisible } from '@/lib/visible'
import { ApiError, request, type Schema } from './client'
import { recheckSession } from './queries'

/** Yields the events of a stream with one JSON value a line, in the batches in which they arrive. */
export async function* readEvents<Event>(response: Response): AsyncGenerator<Event[]> {
  if (!response.body) return
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
  let partial = ''
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (partial + chunk.value).split('\n')
      partial = lines.pop() ?? ''
      const events = lines.filter(Boolean).map((line) => JSON.parse(line) as Event)
      if (events.length > 0) yield events
    }
  } finally {
    reader.cancel().catch(() => undefined)
  }
}

export interface StreamStatus {
  state: 'connecting' | 'open' | 'closed' | 'failed'
  error?: Error
}

interface StreamOptions {
  /** Opens the stream again after it has ended cleanly, too. */
  reconnect?: boolean
  /** While false there is no connection, but the place in the stream is kept. */
  enabled?: boolean
  /** Called before the first events of each connection. */
  onConnect?: () => void
}

/**
 * Follows a stream, and after a break goes on from the last event's cursor. A hidden tab lets go of its connection,
 * because over HTTP/1.1 a browser has only six for all of a site's tabs.
 */
export function useEventStream<Event extends object>(
  url: string | null,
  onEvents: (batch: Event[]) => void,
  { reconnect = false, enabled = true, onConnect }: StreamOptions = {},
): StreamStatus {
  const visible = useVisible()
  const [status, setStatus] = useState<StreamStatus>({ state: 'connecting' })
  const progress = useRef<{ url: string | null; cursor?: string; ended?: boolean }>({ url })
  const deliver = useEffectEvent(onEvents)
  const connected = useEffectEvent(() => onConnect?.())

  useEffect(() => {
    if (progress.current.url !== url) progress.current = { url }
    const place = progress.current
    if (!url || !visible || !enabled || place.ended) return
    const stop = new AbortController()
    let retry: number | undefined
    let failures = 0

    const follow = async (): Promise<void> => {
      try {
        const address = new URL(url, location.origin)
        if (place.cursor) address.searchParams.set('cursor', place.cursor)
        const response = await request(address.href, { signal: stop.signal })
        connected()
        setStatus({ state: 'open' })
        for await (const batch of readEvents<Event & { cursor?: string; error?: Schema<'Problem'> }>(response)) {
          if (stop.signal.aborted) return
          place.cursor = batch.findLast((event) => event.cursor)?.cursor ?? place.cursor
          deliver(batch)
          // A stream that cannot go on says why and then ends cleanly, which must not pass for its real end.
          const problem = batch.at(-1)?.error
          if (problem && !reconnect) throw new ApiError(problem.status, problem)
          failures = 0
        }
        place.ended = !reconnect
        setStatus({ state: reconnect ? 'connecting' : 'closed' })
      } catch (error) {
        if (stop.signal.aborted) return
        recheckSession(error)
        place.ended = error instanceof ApiError && !error.transient
        setStatus({ state: place.ended ? 'failed' : 'connecting', error: error as Error })
      }
      if (place.ended || stop.signal.aborted) return
      retry = window.setTimeout(follow, Math.min(500 * 2 ** failures++, 15_000))
    }

    setStatus({ state: 'connecting' })
    void follow()
    return () => {
      stop.abort()
      clearTimeout(retry)
    }
  }, [url, visible, enabled, reconnect])

  return url ? status : { state: 'closed' }
}
