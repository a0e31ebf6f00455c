import type { ReactNode } from 'react'
import { formatNumber } from '@/lib/format'

interface MeterProps {
  label: string
  value: number
  /** Null for no limit. */
  max: number | null | undefined
  format?: (value: number) => string
  /** Hides the label, as in a table's cell. */
  compact?: boolean
}

export function Meter({ label, value, max, format = formatNumber, compact }: MeterProps): ReactNode {
  const share = max == null || value === 0 ? 0 : Math.min(value / max, 1)
  const tone = share >= 1 ? 'danger' : share >= 0.8 ? 'warn' : 'accent'
  const limit = max == null ? 'no limit' : format(max)
  return (
    <div className={`meter tone-${tone} ${compact ? 'meter-compact' : ''}`}>
      <div className="meter-text" aria-hidden>
        {!compact && <span>{label}</span>}
        <span className="num nowrap">
          {format(value)} <span className="muted">/ {limit}</span>
        </span>
      </div>
      <div
        className="meter-track"
        role="meter"
        aria-label={label}
        aria-valuenow={Math.round(share * 100)}
        aria-valuetext={`${format(value)} of ${limit}`}
      >
        {share > 0 && <span style={{ width: `${share * 100}%` }} />}
      </div>
    </div>
  )
}

export function Stat({ label, value, hint }: { label: string; value: ReactNode; hint?: ReactNode }): ReactNode {
  return (
    <div className="stat" role="group" aria-label={label}>
      <span className="muted">{label}</span>
      <strong>{value}</strong>
      {hint && <span className="muted small">{hint}</span>}
    </div>
  )
}

export function Details({ items }: { items: ([string, ReactNode] | false | null | undefined)[] }): ReactNode {
  return (
    <dl className="details">
      {items.map(
        (item) =>
          item && (
            <div key={item[0]}>
              <dt>{item[0]}</dt>
              <dd>{item[1] ?? <span className="muted">—</span>}</dd>
            </div>
          ),
      )}
    </dl>
  )
}
