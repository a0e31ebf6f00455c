import { useLayoutEffect, useRef, useState } from 'react'
import { reveal } from '@/ui/Untrusted'
import { keptLines, LogText, type LogLine } from './logText'
import './logs.css'

/** The lines of a log, and a way to add to it. Give the component a `key` for each log. */
export function useLog(): [LogLine[], (add: (log: LogText) => void) => void] {
  const [log] = useState(() => new LogText())
  const [lines, setLines] = useState<LogLine[]>([])
  return [
    lines,
    (add) => {
      add(log)
      setLines(log.lines())
    },
  ]
}

/** Stays at the end as lines arrive, unless the reader has scrolled up. */
export function LogView({ label, lines, empty }: { label: string; lines: LogLine[]; empty: string }) {
  const view = useRef<HTMLDivElement>(null)
  const pinned = useRef(true)
  useLayoutEffect(() => {
    if (pinned.current) view.current?.scrollTo({ top: view.current.scrollHeight })
  }, [lines])
  return (
    <div
      ref={view}
      className="log"
      role="log"
      aria-live="off"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        pinned.current = scrollHeight - scrollTop - clientHeight < 24
      }}
    >
      {lines.length === 0 && <div className="log-note">{empty}</div>}
      {(lines[0]?.number ?? 0) > 0 && (
        <div className="log-note">Only the last {keptLines.toLocaleString('en')} lines are shown.</div>
      )}
      {lines.map((line) => (
        <div key={line.number} className={`log-${line.source}`}>
          {reveal(line.text)}
        </div>
      ))}
    </div>
  )
}
