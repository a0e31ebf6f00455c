import { useLayoutEffect, useRef, useState, type KeyboardEvent, type PointerEvent, type ReactNode } from 'react'
import { toggled } from '@/lib/fields'
import { formatNumber } from '@/lib/format'
import type { Tone } from './Badge'
import { logTicks, timeAxis, valueTicks } from './scale'

export interface Series {
  name: string
  /** Milliseconds since the epoch, and the value then. Null leaves a gap. */
  points: (readonly [number, number | null])[]
  tone?: Tone
}

interface ChartProps {
  label: string
  /** Bars are stacked. */
  kind?: 'line' | 'area' | 'bar'
  series: Series[]
  format?: (value: number) => string
  height?: number
  /** The axis reaches at least this. */
  max?: number
  /** A logarithmic axis, on which one outlier does not flatten the rest. */
  log?: boolean
}

const margin = { top: 8, right: 4, bottom: 22 }

/** Splits points at the gaps. */
function runsOf(points: Series['points']): [number, number][][] {
  const runs: [number, number][][] = [[]]
  for (const [time, value] of points) {
    if (value === null) runs.push([])
    else runs.at(-1)?.push([time, value])
  }
  return runs.filter((run) => run.length > 0)
}

/** Figures over time. The pointer or the arrow keys read out one moment, and the legend hides a series. */
export function Chart({
  label,
  kind = 'line',
  series,
  format = formatNumber,
  height = 180,
  max,
  log,
}: ChartProps): ReactNode {
  const frame = useRef<HTMLDivElement>(null)
  const [width, setWidth] = useState(0)
  const [chosen, setChosen] = useState<number | null>(null)
  const [hidden, setHidden] = useState<string[]>([])
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0))
    if (frame.current) observer.observe(frame.current)
    return () => observer.disconnect()
  }, [])

  const allLines = series.map(({ name, points, tone }, index) => ({
    name,
    points,
    values: new Map(points),
    color: `var(--chart-${tone ?? (index % 5) + 1})`,
  }))
  const lines = allLines.filter(({ name }) => !hidden.includes(name))
  const times = [...new Set(series.flatMap(({ points }) => points.map(([time]) => time)))].sort((a, b) => a - b)
  const values = lines.flatMap(({ points }) => points.flatMap(([, value]) => value ?? []))
  const stackedAt = (time: number, count = lines.length): number =>
    lines.slice(0, count).reduce((sum, line) => sum + (line.values.get(time) ?? 0), 0)
  const peak = Math.max(max ?? 0, ...(kind === 'bar' ? times.map((time) => stackedAt(time)) : values))
  const ticks = log
    ? logTicks(values)
    : valueTicks(peak, {
        binary: format(1024).includes('iB'),
        whole: values.every(Number.isInteger),
      })

  const left = 14 + 7 * Math.max(...ticks.map((tick) => format(tick).length))
  const floor = height - margin.bottom
  const inner = Math.max(width - left - margin.right, 0)
  const slot = kind === 'bar' ? inner / Math.max(times.length, 1) : 0
  const start = times[0] ?? 0
  const span = (times.at(-1) ?? 0) - start
  const x = (time: number): number => left + slot / 2 + (span ? (time - start) / span : 0.5) * (inner - slot)
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)]
  const share = (value: number): number =>
    log ? Math.log(Math.max(value, low) / low) / Math.log(high / low) : value / high
  const y = (value: number): number => floor - share(value) * (floor - margin.top)
  const barWidth = Math.min(Math.max(slot * 0.7, 1), 32)
  const axis = timeAxis(times, Math.max(inner / 70, 2))
  const moment = chosen === null ? undefined : times[chosen]

  const onPointerMove = (event: PointerEvent): void => {
    const offset = event.clientX - event.currentTarget.getBoundingClientRect().left
    const distances = times.map((time) => Math.abs(x(time) - offset))
    setChosen(distances.indexOf(Math.min(...distances)))
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key]
    if (step) setChosen(Math.min(Math.max((chosen ?? times.length) + step, 0), times.length - 1))
  }

  return (
    <div className="chart">
      <div
        ref={frame}
        className="chart-plot"
        style={{ height }}
        role="group"
        aria-roledescription="chart"
        aria-label={label}
        tabIndex={0}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setChosen(null)}
        onFocus={() => setChosen(chosen ?? times.length - 1)}
        onBlur={() => setChosen(null)}
        onKeyDown={onKeyDown}
      >
        {width > 0 && (
          <svg width={width} height={height} aria-hidden>
            {ticks.map((tick) => (
              <g key={tick}>
                <line className="chart-grid" x1={left} x2={width} y1={y(tick)} y2={y(tick)} />
                <text x={left - 8} y={y(tick) + 4} textAnchor="end">
                  {format(tick)}
                </text>
              </g>
            ))}
            {axis.ticks
              .filter((time) => x(time) < width - 24)
              .map((time) => (
                <text key={time} x={x(time)} y={height - 4} textAnchor="middle">
                  {axis.tickFormat.format(time)}
                </text>
              ))}
            {moment !== undefined && (
              <line className="chart-cursor" x1={x(moment)} x2={x(moment)} y1={margin.top} y2={floor} />
            )}
            {lines.map(({ name, points, color }, index) => (
              <g key={name} style={{ color }}>
                {kind === 'bar'
                  ? points.map(([time, value]) =>
                      value ? (
                        <rect
                          key={time}
                          className="chart-bar"
                          x={x(time) - barWidth / 2}
                          y={y(stackedAt(time, index + 1))}
                          width={barWidth}
                          height={floor - y(value)}
                          rx={1.5}
                        />
                      ) : null,
                    )
                  : runsOf(points).map((run) => {
                      const path = run.map(([time, value]) => `${x(time)},${y(value)}`).join('L')
                      const from = x(run[0]?.[0] ?? 0)
                      return (
                        <g key={from}>
                          {kind === 'area' && <path className="chart-area" d={`M${path}V${floor}H${from}Z`} />}
                          <path className={run.length > 1 ? 'chart-line' : 'chart-line chart-dot'} d={`M${path}h0`} />
                        </g>
                      )
                    })}
              </g>
            ))}
          </svg>
        )}
        {values.length === 0 && lines.length > 0 && <span className="chart-none muted">No data in this period</span>}
        <div aria-live="polite">
          {moment !== undefined && (
            <div
              className="chart-readout"
              style={x(moment) > width / 2 ? { right: width - x(moment) + 10 } : { left: x(moment) + 10 }}
            >
              <span className="muted">{axis.pointFormat.format(moment)}</span>
              {lines.map(({ name, values, color }) => {
                const value = values.get(moment)
                return (
                  <span key={name} className="chart-key">
                    <i style={{ color }} />
                    <span className="spacer truncate">{name}</span>
                    <strong className="num">{value == null ? '—' : format(value)}</strong>
                  </span>
                )
              })}
            </div>
          )}
        </div>
      </div>
      {(allLines.length > 1 || lines.length < allLines.length) && (
        <div className="chart-legend">
          {allLines.map(({ name, color }) => (
            <button
              key={name}
              type="button"
              className="chart-key"
              aria-pressed={!hidden.includes(name)}
              onClick={() => setHidden(toggled(hidden, name, !hidden.includes(name)))}
            >
              <i style={{ color }} />
              <span className="truncate">{name}</span>
            </button>
          ))}
        </div>
      )}
    </div>
  )
}
