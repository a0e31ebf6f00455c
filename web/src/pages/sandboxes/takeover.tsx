import { Hand, Undo2 } from 'lucide-react'
import { useEffect, useRef, useState } from 'react'
import { api, useAction, useCan, useMe, type Schema } from '@/api'
import { Button, Notice } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { Actor } from '@/pages/audit/Actor'

const route = '/v1/sandboxes/{sandbox}/takeover'
const renewEveryMs = 30_000

export function useTakeControl(sandbox: string) {
  return useAction(() => api.PUT(route, { params: { path: { sandbox } }, body: {} }), { invalidate: [route] })
}

export function TakeControl({ sandbox }: { sandbox: string }) {
  const take = useTakeControl(sandbox)
  if (!useCan()('commands:write')) return null
  return (
    <Button size="sm" variant="primary" icon={Hand} busy={take.isPending} onClick={() => take.mutate(undefined)}>
      Take control
    </Button>
  )
}

function Countdown({ until }: { until: string }) {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  const seconds = Math.max(0, Math.floor((Date.parse(until) - now) / 1000))
  return (
    <span role="timer" aria-live="off" className="num">
      {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, '0')}
    </span>
  )
}

/** Says who has control. The holder's lease is renewed only as they type or click, so one who walks away loses it. */
export function TakeoverNotice({ sandbox, takeover }: { sandbox: string; takeover: Schema<'Takeover'> }) {
  const me = useMe()
  const mine = takeover.holder === me.actor
  const owner = me.session?.memberships.some(({ tenant, role }) => tenant === me.tenant?.id && role === 'owner')
  const renewal = useRef<{ at: number; done: Promise<unknown> }>({ at: 0, done: Promise.resolve() })
  useEffect(() => {
    if (!mine) return
    const renew = () => {
      if (Date.now() - renewal.current.at < renewEveryMs || Date.now() > Date.parse(takeover.expires_at)) return
      // If this fails, the countdown runs on and the next key tries again.
      const done = api.PUT(route, { params: { path: { sandbox } }, body: {} }).catch(() => (renewal.current.at = 0))
      renewal.current = { at: Date.now(), done }
    }
    const listening = new AbortController()
    for (const type of ['keydown', 'pointerdown'])
      addEventListener(type, renew, { capture: true, signal: listening.signal })
    return () => listening.abort()
  }, [mine, sandbox, takeover.expires_at])
  const handBack = useAction(
    async () => {
      // A renewal that arrived after this would take control again.
      await renewal.current.done
      renewal.current.at = Date.now()
      await api.DELETE(route, { params: { path: { sandbox } } })
    },
    { invalidate: [route], success: 'The agent has control again' },
  )

  return (
    <Notice
      tone="warn"
      action={
        (mine || owner) && (
          <Button size="sm" icon={Undo2} busy={handBack.isPending} onClick={() => handBack.mutate(undefined)}>
            {mine ? 'Hand back' : 'End takeover'}
          </Button>
        )
      }
    >
      <strong>
        {mine ? (
          'You have control.'
        ) : (
          <>
            <Actor actor={takeover.holder} /> has control.
          </>
        )}
      </strong>{' '}
      {takeover.reason && (
        <>
          “<Untrusted text={takeover.reason} />”{' '}
        </>
      )}
      The agent’s input and commands are refused. Left alone, control returns to it in{' '}
      <Countdown until={takeover.expires_at} />.
    </Notice>
  )
}
