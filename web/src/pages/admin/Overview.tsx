import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useApi, type Schema } from '@/api'
import { capitalize, formatMiB, formatMillis, formatNumber, formatPercent, plural } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import {
  Card,
  Chart,
  Empty,
  LinkButton,
  Loaded,
  Meter,
  Notice,
  Page,
  Segmented,
  Stat,
  Table,
  Time,
  type Series,
} from '@/ui'

const periods: Schema<'OverviewPeriod'>[] = ['hour', 'day', 'week', 'month']

export function Overview(): ReactNode {
  const [chosen, choose] = useSearchParam('period', 'hour')
  const period = periods.find((known) => known === chosen) ?? 'hour'
  const overview = useApi('/v1/admin/overview', { query: { period } }, { refetchInterval: 10_000, keepPrevious: true })
  return (
    <Page
      title="Overview"
      description="All tenants and hosts."
      actions={
        <Segmented
          label="Period"
          value={period}
          onChange={choose}
          options={periods.map((value) => ({ value, label: capitalize(value) }))}
        />
      }
    >
      <Loaded query={overview}>
        {(data) => (
          <>
            <Headline overview={data} period={period} />
            <Charts steps={data.steps} />
            <div className="grid-2">
              <Card title="Commonest errors" flush>
                <Table
                  label="Commonest errors"
                  rows={data.errors}
                  rowKey={({ action, code }) => `${action} ${code}`}
                  empty={<Empty icon={CircleCheck} title={`No errors in the last ${period}`} />}
                  columns={[
                    { header: 'Action', cell: ({ action }) => <code>{action}</code> },
                    { header: 'Code', cell: ({ code }) => <code>{code || '—'}</code> },
                    { header: 'Last', wide: true, cell: (error) => <Time value={error.last_at} /> },
                    { header: 'Count', align: 'end', cell: ({ count }) => formatNumber(count) },
                  ]}
                />
              </Card>
              <Card
                title="Reserved now"
                description="Of what the hosts offer, overcommit included."
                actions={<Link href="/admin/hosts">Hosts</Link>}
              >
                <Meter label="vCPUs" value={data.now.reserved.vcpus} max={data.now.capacity.vcpus} />
                <Meter
                  label="Memory"
                  value={data.now.reserved.memory_mib}
                  max={data.now.capacity.memory_mib}
                  format={formatMiB}
                />
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  )
}

function Headline({
  overview: { now, totals, tenants },
  period,
}: {
  overview: Schema<'Overview'>
  period: string
}): ReactNode {
  const millis = (value: number | null): string => (value === null ? '—' : formatMillis(value))
  return (
    <>
      {now.ready_hosts === 0 && (
        <Notice
          tone="warn"
          title="No host takes new sandboxes"
          action={
            <LinkButton size="sm" href="/admin/hosts">
              See hosts
            </LinkButton>
          }
        />
      )}
      <div className="stats">
        <Stat label="Running" value={formatNumber(now.running)} hint={`${formatNumber(now.paused)} paused`} />
        <Stat label="Starts" value={formatNumber(totals.starts)} hint={`in the last ${period}`} />
        <Stat label="Median start" value={millis(totals.start_p50_ms)} hint={`p95 ${millis(totals.start_p95_ms)}`} />
        <Stat
          label="Failed requests"
          value={formatNumber(totals.failed_requests)}
          hint={plural(totals.failed_sandboxes, 'failed sandbox', 'failed sandboxes')}
        />
        <Stat label="Ready hosts" value={formatNumber(now.ready_hosts)} hint={`of ${formatNumber(now.hosts)}`} />
        <Stat label="Tenants" value={formatNumber(tenants)} />
      </div>
    </>
  )
}

function Charts({ steps }: { steps: Schema<'OverviewStep'>[] }): ReactNode {
  const line = (
    name: string,
    read: (step: Schema<'OverviewStep'>) => number | null | undefined,
    tone?: Series['tone'],
  ): Series => ({
    name,
    tone,
    points: steps.map((step) => [Date.parse(step.time), read(step) ?? null]),
  })
  const share = (name: string, resource: keyof Schema<'HostResources'>): Series =>
    line(name, ({ levels }) =>
      levels?.capacity[resource] ? levels.reserved[resource] / levels.capacity[resource] : null,
    )
  return (
    <div className="grid-2">
      <Card title="Sandboxes">
        <Chart
          label="Sandboxes"
          kind="area"
          series={[
            line('Running', ({ levels }) => levels?.running),
            line('Paused', ({ levels }) => levels?.paused, 'neutral'),
          ]}
        />
      </Card>
      <Card title="Start times" actions={<span className="muted small">Logarithmic</span>}>
        <Chart
          label="Start times"
          log
          format={formatMillis}
          series={[
            line('Median', ({ activity }) => activity.start_p50_ms),
            line('p95', ({ activity }) => activity.start_p95_ms),
            line('p99', ({ activity }) => activity.start_p99_ms),
          ]}
        />
      </Card>
      <Card title="Errors">
        <Chart
          label="Errors"
          kind="bar"
          max={4}
          series={[
            line('Failed requests', ({ activity }) => activity.failed_requests, 'danger'),
            line('Failed sandboxes', ({ activity }) => activity.failed_sandboxes, 'warn'),
          ]}
        />
      </Card>
      <Card title="Capacity reserved">
        <Chart
          label="Capacity reserved"
          max={1}
          format={formatPercent}
          series={[share('vCPUs', 'vcpus'), share('Memory', 'memory_mib')]}
        />
      </Card>
    </div>
  )
}
