import './audit.css'

import type { ReactNode } from 'react'
import type { Schema } from '@/api'
import { capitalize } from '@/lib/format'
import { Badge, CodeBlock, Details, Dialog, Id, Time, type Tone } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { Actor, type ActorNames } from './Actor'

type AuditEvent = Schema<'AuditEvent'>

export const outcomeTones: Record<AuditEvent['outcome'], Tone> = {
  succeeded: 'ok',
  refused: 'warn',
  failed: 'danger',
  interrupted: 'neutral',
  started: 'info',
}

export function OutcomeBadge({ event }: { event: AuditEvent }): ReactNode {
  return (
    <Badge dot tone={outcomeTones[event.outcome]} title={event.code}>
      {capitalize(event.outcome)}
    </Badge>
  )
}

/** What an event is about, in one line. */
export function summarize({ details, code }: AuditEvent): string {
  const subject = ['command', 'argv', 'code', 'host', 'path', 'name', 'email', 'template', 'reason']
    .map((name) => details[name])
    .find((value) => value && (typeof value === 'string' || Array.isArray(value)))
  return [code, [subject].flat().join(' ').slice(0, 200)].filter(Boolean).join(' · ')
}

interface EventDialogProps {
  event: AuditEvent
  names?: ActorNames
  /** Whether the viewer can open the event's sandbox. */
  linked?: boolean
  footer?: ReactNode
  onClose: () => void
}

export function EventDialog({ event, names, linked, footer, onClose }: EventDialogProps): ReactNode {
  const { sandbox, delegators } = event
  return (
    <Dialog title={event.action} size="wide" footer={footer} onClose={onClose}>
      <Details
        items={[
          [
            'Outcome',
            <span className="row">
              <OutcomeBadge event={event} />
              <code>{event.code}</code>
            </span>,
          ],
          ['Time', <Time value={event.time} absolute />],
          ['Actor', <Actor actor={event.actor} names={names} />],
          delegators.length > 0 && [
            'On behalf of',
            <span className="row">
              {delegators.map((actor) => (
                <Actor key={actor} actor={actor} names={names} />
              ))}
            </span>,
          ],
          !!sandbox && ['Sandbox', <Id value={sandbox} href={linked ? `/sandboxes/${sandbox}` : undefined} />],
          !!event.source_address && ['Source', <code>{event.source_address}</code>],
          !!event.trace_id && ['Trace', <Id value={event.trace_id} />],
        ]}
      />
      {Object.keys(event.details).length > 0 && (
        <div className="audit-details">
          <Details
            items={Object.entries(event.details).map(([name, value]) => [
              name,
              <code>
                <Untrusted exact text={typeof value === 'string' ? value : JSON.stringify(value)} />
              </code>,
            ])}
          />
        </div>
      )}
      <details className="audit-json">
        <summary className="muted small">The whole event, as JSON</summary>
        <CodeBlock label="Event" code={JSON.stringify(event, null, 2)} wrap />
      </details>
    </Dialog>
  )
}
