/* eslint-disable no-control-regex -- Control characters are this file's subject. */

export type LogSource = 'output' | 'error' | 'note'

export interface LogLine {
  number: number
  source: LogSource
  text: string
}

export const keptLines = 2000
const longestLine = 2000
const escapes = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g

/** What a terminal would leave of a line: no escapes, and only the last state of a progress bar. */
function plain(line: string): string {
  return (
    line
      .replace(escapes, '')
      .split('\r')
      .findLast((part) => part !== '') ?? ''
  )
}

/** The end of a log that may be endless, as lines of bounded length. */
export class LogText {
  private closed: LogLine[] = []
  private open = ''
  private source: LogSource = 'output'
  private count = 0

  append(source: LogSource, text: string): void {
    if (source !== this.source && this.open !== '') this.close()
    this.source = source
    for (const [index, part] of text.split('\n').entries()) {
      if (index > 0) this.close()
      this.open += part
      if (this.open.length > longestLine) this.shorten()
    }
    if (this.closed.length > 2 * keptLines) this.closed = this.closed.slice(-keptLines)
  }

  lines(): LogLine[] {
    const open = this.open === '' ? [] : [{ number: this.count, source: this.source, text: plain(this.open) }]
    return [...this.closed, ...open].slice(-keptLines)
  }

  private shorten(): void {
    let rest = this.open.slice(this.open.lastIndexOf('\r', this.open.length - 2) + 1)
    while (rest.length > longestLine) {
      this.open = rest.slice(0, longestLine)
      rest = rest.slice(longestLine)
      this.close()
    }
    this.open = rest
  }

  private close(): void {
    this.closed.push({ number: this.count++, source: this.source, text: plain(this.open) })
    this.open = ''
  }
}
