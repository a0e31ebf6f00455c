import { CircleAlert, CircleCheck, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { createStore, useStore } from '@/lib/store'
import { IconButton } from './Button'

interface Message {
  id: number
  text: string
  tone: 'ok' | 'danger'
}

const messages = createStore<Message[]>([])
let lastId = 0

function dismiss(id: number): void {
  messages.set(messages.get().filter((message) => message.id !== id))
}

export function toast(text: string, tone: Message['tone'] = 'ok'): void {
  const id = ++lastId
  const others = messages.get().filter((message) => message.text !== text)
  messages.set([...others.slice(-2), { id, text, tone }])
  setTimeout(() => dismiss(id), tone === 'ok' ? 4000 : 12_000)
}

export function Toasts(): ReactNode {
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {useStore(messages).map(({ id, text, tone }) => (
        <div key={id} className={`toast tone-${tone}`}>
          {tone === 'ok' ? <CircleCheck /> : <CircleAlert />}
          <span className="wrap">{text}</span>
          <IconButton icon={X} label="Dismiss" size="sm" onClick={() => dismiss(id)} />
        </div>
      ))}
    </section>
  )
}
