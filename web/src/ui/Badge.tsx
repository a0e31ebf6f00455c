import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'

export type Tone = 'neutral' | 'ok' | 'warn' | 'danger' | 'info' | 'accent'

interface BadgeProps {
  tone?: Tone
  dot?: boolean
  title?: string
  children: ReactNode
}

export function Badge({ tone = 'neutral', dot, title, children }: BadgeProps): ReactNode {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {dot && <span className="badge-dot" />}
      <span className="truncate">{children}</span>
    </span>
  )
}

const icons = { neutral: Info, info: Info, accent: Info, ok: CircleCheck, warn: TriangleAlert, danger: CircleAlert }

interface NoticeProps {
  tone?: Tone
  title?: string
  action?: ReactNode
  children?: ReactNode
}

export function Notice({ tone = 'info', title, action, children }: NoticeProps): ReactNode {
  const Icon = icons[tone]
  return (
    <div className={`notice tone-${tone}`} role={tone === 'danger' ? 'alert' : 'status'}>
      <Icon />
      <div className="notice-text">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  )
}
