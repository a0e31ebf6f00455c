import { Plus, RefreshCw, SquareTerminal, X } from 'lucide-react'
import { useState } from 'react'
import { api, ok, useAction, useCan, useMe, type Schema } from '@/api'
import { commandLine } from '@/lib/commandLine'
import { useSearchParam } from '@/lib/search'
import { Button, Card, confirm, Empty, ErrorState, IconButton, Loading, Select } from '@/ui'
import { reveal } from '@/ui/Untrusted'
import { TakeControl } from '../takeover'
import { useProcesses } from '../useProcesses'
import { TerminalView } from './TerminalView'
import './terminal.css'

/** The terminals that this browser tab started. Typing into any other takes a takeover. */
function useOwnTerminals(sandbox: string): [string[], (id: string) => void] {
  const key = `glovebox.terminals.v1.${useMe().actor}.${sandbox}`
  const [own, setOwn] = useState(() => sessionStorage.getItem(key)?.split(' ') ?? [])
  return [
    own,
    (id) => {
      sessionStorage.setItem(key, [...own, id].join(' '))
      setOwn([...own, id])
    },
  ]
}

export function Terminals({
  sandbox,
  takeover,
}: {
  sandbox: Schema<'Sandbox'>
  takeover: Schema<'Takeover'> | undefined
}) {
  const inControl = useMe().actor === takeover?.holder
  const mayType = useCan()('commands:write') && (!takeover || inControl)
  const { list, live } = useProcesses(sandbox)
  const [own, addOwn] = useOwnTerminals(sandbox.id)
  const [chosen, choose] = useSearchParam('terminal')
  const start = useAction(async () => {
    const { id } = await ok(
      api.POST('/v1/sandboxes/{sandbox}/terminals', { params: { path: { sandbox: sandbox.id } }, body: {} }),
    )
    addOwn(id)
    await list.refetch()
    choose(id)
  }, {})
  const terminals = list.items.filter((process) => process.terminal)
  // The first choice stands, so that the screen does not change under a reader when another terminal starts.
  const [first, setFirst] = useState<string>()
  const shown =
    terminals.find(({ id }) => id === (chosen || first)) ??
    terminals.findLast(({ state }) => state === 'running') ??
    terminals.at(-1)
  if (shown && !first) setFirst(shown.id)

  const refresh = !live && (
    <IconButton icon={RefreshCw} label="Look for new terminals" onClick={() => void list.refetch()} />
  )
  const newTerminal = mayType && (
    <Button
      size={shown && 'sm'}
      variant={shown ? 'secondary' : 'primary'}
      icon={Plus}
      busy={start.isPending}
      onClick={() => start.mutate(undefined)}
    >
      New terminal
    </Button>
  )
  if (list.isPending) return <Loading label="Loading terminals" />
  if (list.error && !shown) return <ErrorState error={list.error} retry={() => void list.refetch()} />
  if (!shown) {
    return (
      <Card>
        <Empty
          icon={SquareTerminal}
          title="No terminal is open"
          action={
            <span className="row">
              {newTerminal}
              {!takeover && <TakeControl sandbox={sandbox.id} />}
              {refresh}
            </span>
          }
        >
          When the agent opens one, you can watch it here and take control.
        </Empty>
      </Card>
    )
  }

  const isOwn = own.includes(shown.id)
  const typing = mayType && (isOwn || inControl)
  const close = () =>
    confirm({
      title: 'Close this terminal?',
      body: 'All that runs in it is killed.',
      action: 'Close terminal',
      run: async () => {
        await api.POST('/v1/sandboxes/{sandbox}/processes/{process}/signal', {
          params: { path: { sandbox: sandbox.id, process: shown.id } },
          body: { signal: 'SIGKILL' },
        })
        await list.refetch()
      },
    })
  return (
    <div className="terminal-panel">
      <div className="terminal-bar row">
        <Select aria-label="Terminal" value={shown.id} onChange={(event) => choose(event.target.value)}>
          {terminals.map((terminal) => (
            <option key={terminal.id} value={terminal.id}>
              {own.includes(terminal.id) ? 'Yours: ' : ''}
              {reveal(commandLine(terminal).slice(0, 48)) || 'shell'} · pid {terminal.pid}
              {terminal.state === 'exited' ? ' · ended' : ''}
            </option>
          ))}
        </Select>
        {refresh}
        {typing && shown.state === 'running' && (
          <IconButton icon={X} label="Close terminal" onClick={() => void close()} />
        )}
        <span className="spacer" />
        {newTerminal}
        {!takeover && <TakeControl sandbox={sandbox.id} />}
      </div>
      <TerminalView key={shown.id} sandbox={sandbox.id} process={shown} typing={typing} own={isOwn} />
    </div>
  )
}
