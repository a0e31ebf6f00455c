import type { Schema } from '@/api'
import { formatDuration, formatMiB, formatNumber } from '@/lib/format'

interface Limit {
  label: string
  /** Of the number that the API takes, where the label does not say it. */
  unit?: string
  format: (value: number) => string
}

// A quota is replaced whole, so one that the API gains fails the type check here rather than being lifted by a save.
export const limits: Record<keyof Schema<'Quota'>, Limit> = {
  sandboxes: { label: 'Running sandboxes', format: formatNumber },
  vcpus: { label: 'vCPUs', format: formatNumber },
  memory_mib: { label: 'Memory', unit: 'MiB', format: formatMiB },
  storage_mib: { label: 'Storage', unit: 'MiB', format: formatMiB },
  builds: { label: 'Builds at once', format: formatNumber },
  lifetime_seconds: { label: 'Longest run', unit: 'seconds', format: formatDuration },
  requests_per_second: { label: 'Requests a second', format: formatNumber },
}

export type LimitName = keyof typeof limits
export const limitNames = Object.keys(limits) as LimitName[]

/** Undefined for a limit of which there is no running count. */
export function usedOf(status: Schema<'QuotaStatus'>, name: LimitName): number | undefined {
  return (status.used as Partial<Record<LimitName, number>>)[name]
}
