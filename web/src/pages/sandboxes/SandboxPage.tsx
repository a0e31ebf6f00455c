import { CirclePause, Hourglass, PowerOff } from 'lucide-react'
import { lazy, Suspense, useState, type ReactNode } from 'react'
import { Link, useParams } from 'wouter'
import { useApi, useCan, type Schema, type StreamStatus } from '@/api'
import { plural, stateName } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import {
  Badge,
  Card,
  CopyButton,
  Empty,
  ErrorNotice,
  Loaded,
  Loading,
  Notice,
  Page,
  Reconnecting,
  staleTitle,
  Tabs,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { usePendingApprovals } from '../approvals/pending'
import { FileBrowser } from '../files/FileBrowser'
import { Labels, shortId, StateBadge } from './parts'
import { SandboxActions } from './SandboxActions'
import { Connections } from './tabs/Connections'
import { Family } from './tabs/Family'
import { Overview } from './tabs/Overview'
import { Policy } from './tabs/Policy'
import { Processes } from './tabs/Processes'
import { Services } from './tabs/Services'
import { Timeline } from './tabs/Timeline'
import { TakeoverNotice } from './takeover'
import { useLiveSandbox } from './useLiveSandbox'

const Terminals = lazy(async () => {
  // The emulator measures its font once, so that must be there first.
  const font = document.fonts.load(`13px ${getComputedStyle(document.body).getPropertyValue('--mono')}`).catch(() => [])
  const [{ Terminals }] = await Promise.all([import('./terminal/Terminals'), font])
  return { default: Terminals }
})
const crumbs = [{ label: 'Sandboxes', href: '/sandboxes' }]

export function SandboxPage() {
  const { id } = useParams<{ id: string }>()
  const { query, ...live } = useLiveSandbox(id)
  if (query.data) return <LiveSandbox key={id} sandbox={query.data} error={query.error} {...live} />
  return (
    <Page title={shortId(id)} crumbs={crumbs}>
      <Loaded query={query}>{() => null}</Loaded>
    </Page>
  )
}

interface LiveSandboxProps {
  sandbox: Schema<'Sandbox'>
  /** Why it could not be read again. */
  error: Error | null
  stream: StreamStatus
  current: boolean
}

function LiveSandbox({ sandbox, error, stream, current }: LiveSandboxProps) {
  const { id, state } = sandbox
  const can = useCan()
  const [tab] = useSearchParam('tab')
  const ended = state === 'deleted' || state === 'failed'
  const status = useApi(
    '/v1/sandboxes/{sandbox}/takeover',
    { path: { sandbox: id } },
    { enabled: !ended, insist: true },
  )
  const takeover = ended ? undefined : status.data?.takeover
  const asking = usePendingApprovals().items.filter((approval) => approval.sandbox === id).length
  const fault = error ?? (ended ? null : status.error) ?? (stream.state === 'failed' ? stream.error : null)
  const whileRunning = (content: ReactNode) =>
    state === 'running' ? <OnceCurrent current={current}>{content}</OnceCurrent> : <NotRunning state={state} />

  return (
    <Page
      title={shortId(id)}
      fill={tab === 'terminal'}
      crumbs={crumbs}
      badge={
        <>
          <CopyButton text={id} label="Copy the sandbox’s id" />
          <StateBadge state={state} />
          {stream.state === 'connecting' && stream.error && <Reconnecting />}
          {asking > 0 && (
            <Link href="/approvals">
              <Badge tone="warn">Waiting for {plural(asking, 'approval')}</Badge>
            </Link>
          )}
        </>
      }
      description={Object.keys(sandbox.labels).length > 0 && <Labels labels={sandbox.labels} />}
      actions={<SandboxActions sandbox={sandbox} takenOver={takeover !== undefined} />}
    >
      {fault && <ErrorNotice title={staleTitle} error={fault} />}
      {sandbox.reason && state !== 'running' && (
        <Notice tone={state === 'failed' ? 'danger' : state === 'unreachable' ? 'warn' : 'info'}>
          {stateName(state)}: <Untrusted text={sandbox.reason} />
        </Notice>
      )}
      {takeover && <TakeoverNotice sandbox={id} takeover={takeover} />}
      <Tabs
        label="Sandbox"
        tabs={[
          { id: 'overview', label: 'Overview', content: <Overview sandbox={sandbox} /> },
          {
            id: 'terminal',
            label: 'Terminal',
            content: whileRunning(
              <Suspense fallback={<Loading />}>
                {status.isPending ? <Loading /> : <Terminals sandbox={sandbox} takeover={takeover} />}
              </Suspense>,
            ),
          },
          {
            id: 'files',
            label: 'Files',
            content: whileRunning(
              <FileBrowser base={`/v1/sandboxes/${id}/files`} home="." archives writable={can('files:write')} />,
            ),
          },
          {
            id: 'processes',
            label: 'Processes',
            content: whileRunning(<Processes sandbox={sandbox} current={current} />),
          },
          can('audit:read') && { id: 'network', label: 'Network', content: <Connections sandbox={sandbox} /> },
          !ended && { id: 'services', label: 'Services', content: <Services sandbox={id} /> },
          !ended && { id: 'policy', label: 'Policy', content: <Policy sandbox={sandbox} /> },
          { id: 'snapshots', label: 'Snapshots', content: <Family sandbox={sandbox} /> },
          can('audit:read') && { id: 'timeline', label: 'Timeline', content: <Timeline sandbox={id} /> },
        ]}
      />
    </Page>
  )
}

/** Holds back what reaches into the sandbox until its state is known. What has opened stays, with all typed into it. */
function OnceCurrent({ current, children }: { current: boolean; children: ReactNode }) {
  const [opened, setOpened] = useState(current)
  if (current && !opened) setOpened(true)
  return opened ? children : <Loading />
}

function NotRunning({ state }: { state: Schema<'SandboxState'> }) {
  const [icon, hint] =
    state === 'paused'
      ? [CirclePause, 'Resume it to reach its terminals, files and processes.']
      : state === 'deleted' || state === 'failed'
        ? [PowerOff, 'Its terminals, files and processes are gone. Its timeline and snapshots remain.']
        : [Hourglass, 'This comes back as soon as it runs.']
  return (
    <Card>
      <Empty
        icon={icon}
        title={state === 'failed' ? 'The sandbox has failed' : `The sandbox is ${state.replaceAll('_', ' ')}`}
      >
        {hint}
      </Empty>
    </Card>
  )
}
