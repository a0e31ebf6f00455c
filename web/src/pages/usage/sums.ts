import type { Schema } from '@/api'
import { formatBytes, formatNumber } from '@/lib/format'
import type { Series } from '@/ui'

type Usage = Schema<'Usage'>

interface Measure {
  id: string
  name: string
  label: string
  of: (usage: Usage) => number
  format: (value: number) => string
}

const hours = (value: number): string =>
  value > 0 && value < 0.005 ? '< 0.01' : formatNumber(value < 100 ? value : Math.round(value))

export const measures = [
  { id: 'cpu', name: 'CPU', label: 'vCPU hours', of: (usage) => usage.vcpu_seconds / 3600, format: hours },
  {
    id: 'memory',
    name: 'Memory',
    label: 'Memory GiB hours',
    of: (usage) => usage.memory_gib_seconds / 3600,
    format: hours,
  },
  {
    id: 'storage',
    name: 'Storage',
    label: 'Storage GiB hours',
    of: (usage) => usage.storage_gib_seconds / 3600,
    format: hours,
  },
  { id: 'egress', name: 'Egress', label: 'Egress', of: (usage) => usage.egress_bytes, format: formatBytes },
] as const satisfies Measure[]

export const dayMs = 86_400_000

export function total(rows: Usage[], measure: Measure): number {
  return rows.reduce((sum, row) => sum + measure.of(row), 0)
}

export interface Group {
  key: string
  name: string
  rows: Usage[]
}

/** The rows by tenant and label, the largest in `measure` first. */
export function groupRows(rows: Usage[], measure: Measure, nameOf: (row: Usage) => string): Group[] {
  const groups = new Map<string, Group & { size: number }>()
  for (const row of rows) {
    const key = JSON.stringify([row.tenant, row.label])
    const group = groups.get(key) ?? { key, name: nameOf(row), rows: [], size: 0 }
    group.rows.push(row)
    group.size += measure.of(row)
    groups.set(key, group)
  }
  return [...groups.values()].sort((a, b) => b.size - a.size)
}

/** A series for each of the five largest groups and one for the rest, with a point for every day. */
export function dailySeries(groups: Group[], measure: Measure, from: string, to: string): Series[] {
  const first = Date.parse(from)
  const days = Array.from(
    { length: Math.min((Date.parse(to) - first) / dayMs + 1, 366) },
    (_, index) => first + index * dayMs,
  )
  const points = (rows: Usage[]): Series['points'] => {
    const sums = new Map<number, number>()
    for (const row of rows) sums.set(Date.parse(row.day), (sums.get(Date.parse(row.day)) ?? 0) + measure.of(row))
    return days.map((day) => [day, sums.get(day) ?? 0])
  }
  const series: Series[] = groups.slice(0, 5).map(({ name, rows }) => ({ name, points: points(rows) }))
  const rest = groups.slice(5).flatMap((group) => group.rows)
  return rest.length > 0 ? [...series, { name: 'All others', tone: 'neutral', points: points(rest) }] : series
}
