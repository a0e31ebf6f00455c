import './usage.css'

import { ChartColumn, Download } from 'lucide-react'
import type { ReactNode } from 'react'
import { apiUrl, useMe, usePaged, type Schema } from '@/api'
import { useSearchParam } from '@/lib/search'
import { TenantSelect, useTenantName } from '@/pages/admin/TenantSelect'
import { Card, Chart, Empty, ErrorState, FilterInput, LinkButton, Loading, Segmented, Stat, Table, Toolbar } from '@/ui'
import { reveal } from '@/ui/Untrusted'
import { dailySeries, dayMs, groupRows, measures, total, type Group } from './sums'

function daysAgo(days: number): string {
  return new Date(Date.now() - days * dayMs).toISOString().slice(0, 10)
}

/** The tenant's usage over a range of days, or for an admin that of all tenants. */
export function UsageReport(): ReactNode {
  const { admin } = useMe()
  const [from, setFrom] = useSearchParam('from', daysAgo(29))
  const [to, setTo] = useSearchParam('to', daysAgo(0))
  const [label, setLabel] = useSearchParam('label')
  const [tenant, setTenant] = useSearchParam('tenant')
  const base = admin ? '/v1/admin/usage' : '/v1/usage'
  const query = { from, to, group_by: label || undefined, tenant: (admin && tenant) || undefined }
  const usage = usePaged(base, { query: { ...query, limit: 1000 } }, { all: true, keepPrevious: true })
  return (
    <>
      <Toolbar>
        <FilterInput
          type="date"
          aria-label="From"
          min="2000-01-01"
          max={to}
          value={from}
          onCommit={(day) => setFrom(day || daysAgo(29))}
        />
        <span className="muted">to</span>
        <FilterInput
          type="date"
          aria-label="To"
          min={from}
          max="2999-12-31"
          value={to}
          onCommit={(day) => setTo(day || daysAgo(0))}
        />
        {admin && (
          <TenantSelect
            aria-label="Tenant"
            none="All tenants"
            value={tenant}
            onChange={({ target }) => setTenant(target.value)}
          />
        )}
        <FilterInput
          className="usage-label"
          aria-label="Split by label"
          placeholder="Split by a label's key"
          value={label}
          onCommit={setLabel}
        />
        <span className="spacer" />
        {!usage.error && (
          <LinkButton icon={Download} download href={apiUrl(`${base}/export`, { query })}>
            Export CSV
          </LinkButton>
        )}
      </Toolbar>
      {usage.items.length > 0 && !usage.error ? (
        <Figures rows={usage.items} from={from} to={to} label={label} />
      ) : (
        <Card flush>
          {usage.isPending ? (
            <Loading />
          ) : usage.error ? (
            <ErrorState error={usage.error} retry={usage.refetch} />
          ) : (
            <Empty icon={ChartColumn} title="No usage on these days">
              A sandbox counts while it runs, and storage while it is kept.
            </Empty>
          )}
        </Card>
      )}
    </>
  )
}

function Figures({
  rows,
  from,
  to,
  label,
}: {
  rows: Schema<'Usage'>[]
  from: string
  to: string
  label: string
}): ReactNode {
  const { admin } = useMe()
  const tenantName = useTenantName()
  const [chosen, choose] = useSearchParam('measure', 'cpu')
  const measure = measures.find(({ id }) => id === chosen) ?? measures[0]
  const named = (parts: (string | false)[]): string => parts.filter(Boolean).join(' · ')
  const groups = groupRows(
    rows,
    measure,
    (row) =>
      named([
        admin && tenantName(row.tenant),
        label && (row.label === null ? `no ${label}` : reveal(`${label}=${row.label}`)),
      ]) || measure.label,
  )
  const breakdown = named([admin && 'Tenant', label && 'Label'])
  return (
    <>
      <div className="stats">
        {measures.map((one) => (
          <Stat key={one.id} label={one.label} value={one.format(total(rows, one))} />
        ))}
      </div>
      <Card
        title={`${measure.label} by day`}
        actions={
          <Segmented
            label="Measure"
            value={measure.id}
            onChange={choose}
            options={measures.map(({ id, name }) => ({ value: id, label: name }))}
          />
        }
      >
        <Chart
          label={`${measure.label} by day`}
          kind="bar"
          height={220}
          format={measure.format}
          series={dailySeries(groups, measure, from, to)}
        />
      </Card>
      {breakdown && (
        <Card flush>
          <Table<Group>
            label="Totals"
            rows={groups}
            rowKey={(group) => group.key}
            columns={[
              {
                header: breakdown,
                cell: ({ name }) => (
                  <strong className="truncate" title={name}>
                    {name}
                  </strong>
                ),
              },
              ...measures.map((one) => ({
                header: one.label,
                align: 'end' as const,
                wide: one !== measure,
                cell: (group: Group) => one.format(total(group.rows, one)),
              })),
            ]}
          />
        </Card>
      )}
    </>
  )
}
