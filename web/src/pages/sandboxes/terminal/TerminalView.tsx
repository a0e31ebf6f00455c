import { useEffect, useRef, useState } from 'react'
import type { Schema } from '@/api'
import { Button, Checkbox } from '@/ui'
import { describeExit } from '../useProcesses'
import { Screen } from './screen'
import { TerminalSession, type Status } from './session'

interface TerminalViewProps {
  sandbox: string
  process: Schema<'Process'>
  typing: boolean
  /** The viewer's own terminal takes the window's size. An agent's keeps its own, on which its programs may rely. */
  own: boolean
}

export function TerminalView({ sandbox, process, typing, own }: TerminalViewProps) {
  const host = useRef<HTMLDivElement>(null)
  const footer = useRef<HTMLDivElement>(null)
  const [parts, setParts] = useState<{ screen: Screen; session: TerminalSession }>()
  const [status, setStatus] = useState<Status>({ phase: 'connecting' })
  const [attempt, setAttempt] = useState(0)
  const [announcing, setAnnouncing] = useState(false)
  const [firstSize] = useState(process.terminal)
  const { id } = process

  useEffect(() => {
    if (!host.current) return
    const screen = new Screen(host.current, () => footer.current?.focus())
    if (firstSize) screen.resize(firstSize)
    setParts({ screen, session: new TerminalSession(screen, { sandbox, process: id }, setStatus) })
    return () => screen.dispose()
  }, [sandbox, id, firstSize])

  useEffect(() => {
    if (!parts) return
    const stop = new AbortController()
    void parts.session.run(typing, stop.signal)
    return () => stop.abort()
  }, [parts, typing, attempt])

  useEffect(() => {
    if (!parts || !host.current || !own || !typing) return
    const observer = new ResizeObserver(() => parts.session.resize(parts.screen.fit()))
    observer.observe(host.current)
    return () => observer.disconnect()
  }, [parts, own, typing])

  const accepting = typing && status.phase === 'open'
  useEffect(() => {
    // Not from someone who is moving along the tabs by keyboard, or filling in a form.
    if (accepting && !document.activeElement?.matches('[role=tab]:focus-visible, dialog *')) parts?.screen.focus()
  }, [parts, accepting])

  return (
    <>
      <div className="terminal-frame" role="group" aria-label="Terminal screen">
        <div ref={host} className="terminal-host" />
      </div>
      <div ref={footer} className="terminal-footer row small" tabIndex={-1}>
        <span role="status" className="terminal-status" data-phase={status.phase}>
          {status.phase === 'connecting' && 'Connecting…'}
          {status.phase === 'open' && (typing ? 'Connected' : 'Watching live, read-only')}
          {status.phase === 'exited' && describeExit(status.exit)}
          {status.phase === 'failed' && `Disconnected: ${status.message}`}
        </span>
        {status.phase === 'failed' && (
          <Button size="sm" onClick={() => setAttempt(attempt + 1)}>
            Reconnect
          </Button>
        )}
        <span className="spacer" />
        {accepting && (
          <span className="muted">
            <kbd>Ctrl</kbd> + <kbd>.</kbd> leaves the terminal
          </span>
        )}
        <Checkbox
          label="Screen reader mode"
          checked={announcing}
          onChange={(on) => {
            setAnnouncing(on)
            parts?.screen.announce(on)
          }}
        />
      </div>
    </>
  )
}
