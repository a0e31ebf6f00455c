import { Activity, CircleStop, Play, RefreshCw, Skull } from 'lucide-react'
import { useState } from 'react'
import { Link } from 'wouter'
import { api, apiUrl, ok, useAction, useCan, useEventStream, type Schema } from '@/api'
import { commandLine } from '@/lib/commandLine'
import { formatBytes } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import { Badge, Button, Card, confirm, Empty, IconButton, Input, Menu, Notice, PagedTable, Time } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { LogView, useLog } from '../../logs/LogView'
import { describeExit, useProcesses } from '../useProcesses'

type Process = Schema<'Process'>

function ProcessState({ exit }: { exit: Process['exit'] }) {
  return (
    <Badge tone={!exit ? 'ok' : exit.exit_code === 0 ? 'neutral' : 'danger'} dot>
      {exit ? describeExit(exit) : 'Running'}
    </Badge>
  )
}

/** Output is followed only while the sandbox's state is `current`, so as not to wake one that has paused. */
export function Processes({ sandbox, current }: { sandbox: Schema<'Sandbox'>; current: boolean }) {
  const writable = useCan()('commands:write')
  const { list, live } = useProcesses(sandbox)
  const [chosen, choose] = useSearchParam('process')
  const [command, setCommand] = useState('')
  const start = useAction(
    () =>
      ok(
        api.POST('/v1/sandboxes/{sandbox}/processes', { params: { path: { sandbox: sandbox.id } }, body: { command } }),
      ),
    {
      invalidate: ['/v1/sandboxes/{sandbox}/processes'],
      onSuccess: ({ id }) => {
        setCommand('')
        choose(id)
      },
    },
  )
  const signal = (process: Process, name: 'SIGTERM' | 'SIGKILL', action: string) =>
    confirm({
      title: `${action} process ${process.pid}?`,
      body:
        name === 'SIGKILL'
          ? 'It and all that it started end at once, with no chance to save anything.'
          : 'Its process group is sent SIGTERM.',
      action,
      run: async () => {
        await api.POST('/v1/sandboxes/{sandbox}/processes/{process}/signal', {
          params: { path: { sandbox: sandbox.id, process: process.id } },
          body: { signal: name },
        })
        await list.refetch()
      },
    })
  const shown = list.items.find(({ id }) => id === chosen)

  return (
    <div className="stack">
      {(writable || !live) && (
        <form
          className="row"
          onSubmit={(event) => {
            event.preventDefault()
            start.mutate(undefined)
          }}
        >
          {writable && (
            <>
              <Input
                mono
                required
                className="grow-input"
                aria-label="Command"
                placeholder="Run a command in the background"
                value={command}
                onChange={(event) => setCommand(event.target.value)}
              />
              <Button type="submit" icon={Play} busy={start.isPending}>
                Run
              </Button>
            </>
          )}
          {!live && <IconButton icon={RefreshCw} label="Refresh" onClick={() => void list.refetch()} />}
        </form>
      )}
      {shown && (
        <Output
          key={shown.id}
          sandbox={sandbox.id}
          process={shown}
          following={current}
          onEnd={() => void list.refetch()}
          onClose={() => choose('')}
        />
      )}
      <Card flush>
        <PagedTable
          list={{ ...list, items: list.items.toReversed() }}
          label="Processes"
          rowKey={(process) => process.id}
          empty={
            <Empty icon={Activity} title="No processes">
              Background processes and terminals that were started through the API appear here. Commands that ran to
              their end are in the timeline.
            </Empty>
          }
          columns={[
            {
              header: 'Command',
              cell: (process) => (
                <Link
                  className="mono one-line"
                  aria-current={process === shown || undefined}
                  onClick={() => scrollTo(0, 0)}
                  href={`/sandboxes/${sandbox.id}?${process.terminal ? 'tab=terminal&terminal' : 'tab=processes&process'}=${encodeURIComponent(process.id)}`}
                >
                  <Untrusted text={commandLine(process).slice(0, 200) || 'shell'} />
                </Link>
              ),
            },
            { header: 'State', cell: (process) => <ProcessState exit={process.exit} /> },
            { header: 'Kind', wide: true, cell: (process) => (process.terminal ? 'Terminal' : 'Background') },
            { header: 'PID', wide: true, align: 'end', cell: (process) => process.pid },
            { header: 'User', wide: true, cell: (process) => <Untrusted text={process.user} /> },
            { header: 'Started', wide: true, cell: (process) => <Time value={process.started_at} /> },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (process) =>
                writable &&
                process.state === 'running' && (
                  <Menu
                    label={`Actions for process ${process.pid}`}
                    items={[
                      { label: 'Stop', icon: CircleStop, onSelect: () => void signal(process, 'SIGTERM', 'Stop') },
                      {
                        label: 'Kill',
                        icon: Skull,
                        danger: true,
                        onSelect: () => void signal(process, 'SIGKILL', 'Kill'),
                      },
                    ]}
                  />
                ),
            },
          ]}
        />
      </Card>
    </div>
  )
}

function Output({
  sandbox,
  process,
  following,
  onEnd,
  onClose,
}: {
  sandbox: string
  process: Process
  following: boolean
  onEnd: () => void
  onClose: () => void
}) {
  const [lines, update] = useLog()
  const stream = useEventStream<Schema<'OutputEvent'>>(
    apiUrl('/v1/sandboxes/{sandbox}/processes/{process}/output', { path: { sandbox, process: process.id } }),
    (events) => {
      update((log) => {
        for (const event of events) {
          if (event.data) log.append(event.type === 'stderr' ? 'error' : 'output', event.data)
          if (event.type === 'lost')
            log.append('note', `${formatBytes(event.lost_bytes ?? 0)} of output is no longer kept.\n`)
          if (event.type === 'rewound') log.append('note', 'The sandbox was rolled back, so the output starts again.\n')
        }
      })
      if (events.some((event) => event.exit)) onEnd()
    },
    { enabled: following },
  )
  return (
    <Card
      flush
      className="process-output"
      title={`Output of process ${process.pid}`}
      description={<Untrusted text={commandLine(process).slice(0, 1000)} exact />}
      actions={
        <>
          <ProcessState exit={process.exit} />
          <Button size="sm" onClick={onClose}>
            Close
          </Button>
        </>
      }
    >
      {stream.state === 'failed' && <Notice tone="danger">{stream.error?.message}</Notice>}
      <LogView label="Output" lines={lines} empty={process.exit ? 'It wrote nothing.' : 'Waiting for output…'} />
    </Card>
  )
}
