import { ChartLine } from 'lucide-react'
import { Link } from 'wouter'
import { useApi, type Schema } from '@/api'
import { formatBytes, formatDuration, formatMiB, formatPercent } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import { Card, Chart, Details, Empty, Loaded, Segmented, Time } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { isolationNames } from '../../policy/fields'
import { Labels, SandboxLink, shortId, sizeOf } from '../parts'

type Sample = Schema<'Sample'>

const sampleSeconds = 5

export function Overview({ sandbox }: { sandbox: Schema<'Sandbox'> }) {
  const [minutes, setMinutes] = useSearchParam('minutes', '15')
  const running = sandbox.state === 'running'
  const metrics = useApi(
    '/v1/sandboxes/{sandbox}/metrics',
    { path: { sandbox: sandbox.id } },
    { refetchInterval: running ? sampleSeconds * 1000 : undefined },
  )
  const periods = [
    { value: '5', label: '5 min' },
    { value: '15', label: '15 min' },
    { value: '60', label: '1 hour' },
  ]
  return (
    <div className="sandbox-overview">
      <Card
        title="Resources"
        actions={<Segmented label="Period" value={minutes} onChange={setMinutes} options={periods} />}
      >
        <Loaded query={metrics}>
          {({ items }) =>
            items.length > 1 ? (
              <Charts samples={items} minutes={Number(minutes) || 15} />
            ) : (
              <Empty icon={ChartLine} title={running ? 'Collecting the first samples' : 'No recent samples'}>
                A running sandbox is measured every five seconds, and the last hour is kept.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <Facts sandbox={sandbox} />
    </div>
  )
}

function Charts({ samples, minutes }: { samples: Sample[]; minutes: number }) {
  const last = samples.at(-1)
  if (!last) return null
  const recent = samples.filter(({ time }) => Date.parse(last.time) - Date.parse(time) <= minutes * 60_000)
  // A pause leaves a gap, which no line may bridge.
  const series = (name: string, value: (sample: Sample) => number | null) => ({
    name,
    points: recent.flatMap((sample, index): [number, number | null][] => {
      const time = Date.parse(sample.time)
      const gap = time - Date.parse(recent[index - 1]?.time ?? sample.time) > 3 * sampleSeconds * 1000
      return gap
        ? [
            [time - 1, null],
            [time, value(sample)],
          ]
        : [[time, value(sample)]]
    }),
  })
  const share = (used: number | null, total: number | null) =>
    used === null || total === null ? '' : `${formatBytes(used)} of ${formatBytes(total)}`
  const rate = (bytes: number) => `${formatBytes(Math.round(bytes))}/s`
  const charts = [
    {
      label: 'CPU',
      now: formatPercent(last.cpu_percent / 100),
      max: 1,
      format: formatPercent,
      series: [series('CPU', (sample) => sample.cpu_percent / 100)],
    },
    {
      label: 'Memory',
      now: share(last.memory_used_bytes, last.memory_total_bytes),
      max: last.memory_total_bytes ?? undefined,
      format: formatBytes,
      series: [series('Memory', (sample) => sample.memory_used_bytes)],
    },
    {
      label: 'Disk',
      now: share(last.disk_used_bytes, last.disk_total_bytes),
      format: formatBytes,
      series: [series('Disk', (sample) => sample.disk_used_bytes)],
    },
    {
      label: 'Network',
      now: rate((last.sent_bytes + last.received_bytes) / sampleSeconds),
      format: rate,
      series: [
        series('Received', (sample) => sample.received_bytes / sampleSeconds),
        series('Sent', (sample) => sample.sent_bytes / sampleSeconds),
      ],
    },
  ]
  return (
    <div className="grid-2">
      {charts.map(({ now, ...chart }) => (
        <div key={chart.label} className="stack-sm">
          <div className="row">
            <span className="strong">{chart.label}</span>
            <span className="muted num">{now}</span>
          </div>
          <Chart kind="area" height={160} {...chart} />
        </div>
      ))}
    </div>
  )
}

function Facts({ sandbox }: { sandbox: Schema<'Sandbox'> }) {
  const mounts = sandbox.volumes ?? []
  const variables = Object.keys(sandbox.env)
  return (
    <Card title="Details">
      <Details
        items={[
          [
            'Template',
            <Link key="template" href={`/templates/${sandbox.template.split(/[:@]/)[0] ?? ''}`}>
              {sandbox.template}
              {sandbox.template_version !== undefined && `, version ${sandbox.template_version}`}
            </Link>,
          ],
          ['Runtime', sandbox.runtime],
          [
            'Isolation',
            `${isolationNames[sandbox.isolation]}${sandbox.isolation === 'emulated' ? ', no security boundary' : ''}`,
          ],
          ['Size', sizeOf(sandbox)],
          ['Disk', formatMiB(sandbox.disk_mib)],
          ['Created', <Time key="created" value={sandbox.created_at} />],
          sandbox.expires_at !== null && [
            sandbox.on_timeout === 'pause' ? 'Will pause' : 'Will be deleted',
            <Time key="expires" value={sandbox.expires_at} />,
          ],
          sandbox.ended_at !== null && ['Ended', <Time key="ended" value={sandbox.ended_at} />],
          sandbox.idle_timeout_seconds > 0 && ['Idle timeout', formatDuration(sandbox.idle_timeout_seconds)],
          sandbox.auto_resume && ['Resumes', 'On the next request'],
          sandbox.storage !== undefined && [
            'Stored',
            sandbox.storage === 'shared' ? 'In the object store' : 'On its host only',
          ],
          Boolean(sandbox.storage_problem) && ['Storage problem', sandbox.storage_problem],
          sandbox.parent !== null && ['Forked from', <SandboxLink key="parent" id={sandbox.parent} />],
          sandbox.snapshot !== null && [
            'From snapshot',
            <Link key="snapshot" className="mono" href={`/snapshots/${sandbox.snapshot}`}>
              {shortId(sandbox.snapshot)}
            </Link>,
          ],
          mounts.length > 0 && [
            'Volumes',
            mounts.map(({ volume, name, path, read_only }) => (
              <div key={path}>
                <Link href={`/volumes/${volume}`}>{name}</Link> at <Untrusted text={path} exact />
                {read_only && ', read-only'}
              </div>
            )),
          ],
          Object.keys(sandbox.labels).length > 0 && ['Labels', <Labels key="labels" labels={sandbox.labels} all />],
          // Only the names: people do put credentials there, and dashboards are shown on shared screens.
          variables.length > 0 && ['Variables', <Untrusted key="env" text={variables.join(', ')} />],
        ]}
      />
    </Card>
  )
}
