import type { ReactNode } from 'react'
import { formatDateTime } from '@/lib/format'
import { createStore, useStore } from '@/lib/store'

const ticks = createStore(0)
setInterval(() => ticks.set(ticks.get() + 1), 10_000)

const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' })
const date = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' })

function fromNow(time: Date): string {
  const seconds = (time.getTime() - Date.now()) / 1000
  const distance = Math.abs(seconds)
  if (seconds > -10 && seconds < 2) return 'just now'
  if (distance < 59.5) return relative.format(Math.round(seconds), 'second')
  if (distance < 3570) return relative.format(Math.round(seconds / 60), 'minute')
  if (distance < 84_600) return relative.format(Math.round(seconds / 3600), 'hour')
  if (distance < 30 * 86_400) return relative.format(Math.round(seconds / 86_400), 'day')
  return date.format(time)
}

interface TimeProps {
  value: string | null | undefined
  absolute?: boolean
  fallback?: string
}

export function Time({ value, absolute, fallback = '—' }: TimeProps): ReactNode {
  useStore(ticks)
  if (!value) return <span className="muted">{fallback}</span>
  return (
    <time className="nowrap num" dateTime={value} title={absolute ? value : formatDateTime(value)}>
      {absolute ? formatDateTime(value) : fromNow(new Date(value))}
    </time>
  )
}
