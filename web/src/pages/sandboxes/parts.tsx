import type { ReactNode } from 'react'
import { Link } from 'wouter'
import type { Schema } from '@/api'
import { formatMiB, stateName } from '@/lib/format'
import { Badge } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import './sandboxes.css'

const tones: Partial<Record<string, 'ok' | 'neutral' | 'danger' | 'warn'>> = {
  running: 'ok',
  paused: 'neutral',
  deleted: 'neutral',
  failed: 'danger',
  unreachable: 'warn',
}

export function StateBadge({ state }: { state: string }) {
  return (
    <Badge tone={tones[state] ?? 'info'} dot>
      {stateName(state)}
    </Badge>
  )
}

export function shortId(id: string): string {
  return id.slice(0, 12)
}

export function sizeOf({ vcpus, memory_mib }: { vcpus: number; memory_mib: number }): string {
  return `${vcpus} vCPU · ${formatMiB(memory_mib)}`
}

export function SandboxLink({ id }: { id: string }) {
  return (
    <Link href={`/sandboxes/${id}`} className="mono nowrap" title={id}>
      {shortId(id)}
    </Link>
  )
}

interface LabelsProps {
  labels: Schema<'Labels'>
  /** Show every label in full, on as many lines as that takes. */
  all?: boolean
}

const labelsInARow = 3

export function Labels({ labels, all }: LabelsProps): ReactNode {
  const entries = Object.entries(labels)
  const shown = all ? entries : entries.slice(0, labelsInARow)
  return (
    <span className={all ? 'labels labels-all' : 'labels'}>
      {shown.map(([key, value]) => (
        <span key={key} className="label-chip">
          <span className="muted">
            <Untrusted text={key} />=
          </span>
          <Untrusted text={value} />
        </span>
      ))}
      {entries.length > shown.length && <span className="muted small">+{entries.length - shown.length}</span>}
    </span>
  )
}
