import type { UseQueryResult } from '@tanstack/react-query'
import { CircleAlert, Inbox, SearchX, type LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import { ApiError } from '@/api/client'
import { sentence } from '@/lib/format'
import { Badge, Notice } from './Badge'
import { Button } from './Button'

export function Loading({ label = 'Loading', rows = 4 }: { label?: string; rows?: number }): ReactNode {
  return (
    <div className="loading" role="status" aria-label={label}>
      {Array.from({ length: rows }, (_, row) => (
        <span key={row} />
      ))}
    </div>
  )
}

interface EmptyProps {
  icon?: LucideIcon
  title: string
  action?: ReactNode
  children?: ReactNode
}

export function Empty({ icon: Icon = Inbox, title, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon />
      </span>
      <strong>{title}</strong>
      {children && <div className="muted wrap">{children}</div>}
      {action && <div className="row">{action}</div>}
    </div>
  )
}

function Cause({ error }: { error: Error }): ReactNode {
  const traceId = error instanceof ApiError && error.status >= 500 && error.traceId
  return (
    <>
      {sentence(error.message)}
      {traceId && <div className="mono small">Trace {traceId}</div>}
    </>
  )
}

export function ErrorNotice({ error, title }: { error: Error; title?: string }): ReactNode {
  return (
    <Notice tone="danger" title={title}>
      <Cause error={error} />
    </Notice>
  )
}

export function ErrorState({ error, retry }: { error: Error; retry?: () => unknown }): ReactNode {
  const missing = error instanceof ApiError && error.status === 404
  return (
    <div role="alert">
      <Empty
        icon={missing ? SearchX : CircleAlert}
        title={missing ? 'Not found' : 'This could not be loaded'}
        action={retry && !missing && <Button onClick={() => retry()}>Try again</Button>}
      >
        <Cause error={error} />
      </Empty>
    </div>
  )
}

export const staleTitle = 'What you see may be out of date'

/** For the heading of a live view that has lost its connection. */
export function Reconnecting(): ReactNode {
  return (
    <Badge tone="warn" dot title={staleTitle}>
      Reconnecting
    </Badge>
  )
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>
  children: (data: Data) => ReactNode
}

/** Shows a query's answer, or that it loads or has failed. An answer outlasts a passing fault, with a warning. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  const { data, error } = query
  const passing = error instanceof ApiError && error.transient
  if (error && (data === undefined || !passing)) return <ErrorState error={error} retry={query.refetch} />
  if (data === undefined) return <Loading />
  return (
    <>
      {error && <ErrorNotice title={staleTitle} error={error} />}
      {children(data)}
    </>
  )
}
