import { useVirtualizer } from '@tanstack/react-virtual'
import { memo, useRef } from 'react'
import type { Schema } from '@/api'
import { Badge, Time } from '@/ui'
import { reveal } from '@/ui/Untrusted'
import { Labels, SandboxLink, sizeOf, StateBadge } from './parts'

type Summary = Schema<'SandboxSummary'>

const rowHeight = 40

/** Only the rows in view are in the document. Two empty ones stand for the rest. */
export function SandboxTable({ rows }: { rows: Summary[] }) {
  const scroller = useRef<HTMLDivElement>(null)
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  })
  const visible = virtualizer.getVirtualItems()
  return (
    <div ref={scroller} className="sandbox-scroll" role="region" aria-label="Sandbox list" tabIndex={0}>
      <table className="table sandbox-table" aria-label="Sandboxes" aria-rowcount={rows.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            <th className="sandbox-id">Sandbox</th>
            <th className="sandbox-state">State</th>
            <th>Labels</th>
            <th className="sandbox-template">Template</th>
            <th className="sandbox-runtime">Runtime</th>
            <th className="sandbox-size">Size</th>
            <th className="sandbox-time">Created</th>
            <th className="sandbox-time">Times out</th>
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: visible[0]?.start ?? 0 }} />
          {visible.map(({ index }) => {
            const sandbox = rows[index]
            return sandbox && <Row key={sandbox.id} sandbox={sandbox} index={index} />
          })}
          <tr aria-hidden style={{ height: virtualizer.getTotalSize() - (visible.at(-1)?.end ?? 0) }} />
        </tbody>
      </table>
    </div>
  )
}

const Row = memo(function Row({ sandbox, index }: { sandbox: Summary; index: number }) {
  return (
    <tr aria-rowindex={index + 2}>
      <td>
        <SandboxLink id={sandbox.id} />
      </td>
      <td title={reveal(sandbox.reason) || undefined}>
        {sandbox.takeover && sandbox.state === 'running' ? (
          <Badge tone="accent" dot>
            Taken over
          </Badge>
        ) : (
          <StateBadge state={sandbox.state} />
        )}
      </td>
      <td>
        <Labels labels={sandbox.labels} />
      </td>
      <td className="sandbox-template">{sandbox.template}</td>
      <td className="sandbox-runtime muted">{sandbox.runtime}</td>
      <td className="sandbox-size muted">{sizeOf(sandbox)}</td>
      <td className="sandbox-time muted">
        <Time value={sandbox.created_at} />
      </td>
      <td className="sandbox-time muted">
        <Time value={sandbox.expires_at} />
      </td>
    </tr>
  )
})
