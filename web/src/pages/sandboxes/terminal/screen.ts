import { FitAddon } from '@xterm/addon-fit'
import { Terminal, type ITheme } from '@xterm/xterm'
import '@xterm/xterm/css/xterm.css'
import { Backlog } from './backlog'
import { openWithStrictStyles } from './strictStyles'

export interface Size {
  cols: number
  rows: number
}

const hyperlinkSequence = 8
const largestSide = 1000
// The emulator loops as often as these say, so a few bytes could freeze the page for minutes.
const repeatingSequences = ['b', 'I', 'L', 'M', 'S', 'T', 'Z']

// Dark in both themes, since programs choose their colours for a dark screen.
const theme: ITheme = {
  background: '#11141a',
  foreground: '#dde2ea',
  cursor: '#dde2ea',
  selectionBackground: '#37507a',
  black: '#232833',
  red: '#f48b85',
  green: '#7ed29a',
  yellow: '#e6c574',
  blue: '#84b2f7',
  magenta: '#cfa0f2',
  cyan: '#72d0d8',
  white: '#dde2ea',
  brightBlack: '#8e97a8',
  brightRed: '#ffaaa4',
  brightGreen: '#9ce8b4',
  brightYellow: '#f5da95',
  brightBlue: '#a6c9ff',
  brightMagenta: '#e2bfff',
  brightCyan: '#99e6ec',
  brightWhite: '#ffffff',
}

/** Cancels any unfinished escape, and says the text in grey on a line of its own. */
function aside(text: string): string {
  return `\x18\r\n\x1b[0;90m[${text}]\x1b[0m\r\n`
}

/** An emulator for hostile output. It makes no links, has no clipboard access, and is mute until given a listener. */
export class Screen {
  private readonly removeStyles: () => void
  private readonly fitter = new FitAddon()
  private readonly terminal: Terminal
  private readonly resizes: ResizeObserver
  private readonly backlog = new Backlog(
    (output, done) => this.terminal.write(output, done),
    aside('Some output came too fast to be shown'),
  )
  private listener: ((input: Uint8Array<ArrayBuffer>) => void) | undefined

  /** `leave` is called for the keys that move the focus out, since Tab belongs to the shell. */
  constructor(parent: HTMLElement, leave: () => void) {
    this.terminal = new Terminal({
      disableStdin: true,
      fontFamily: getComputedStyle(parent).fontFamily,
      fontSize: 13,
      lineHeight: 1.2,
      logLevel: 'off',
      minimumContrastRatio: 4.5,
      scrollback: 5000,
      theme,
    })
    this.terminal.loadAddon(this.fitter)
    // A link's text can hide where it leads.
    this.terminal.parser.registerOscHandler(hyperlinkSequence, () => true)
    for (const final of repeatingSequences)
      this.terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > largestSide)
    this.terminal.onData((text) => this.listener?.(new TextEncoder().encode(text)))
    this.terminal.onBinary((text) => this.listener?.(Uint8Array.from(text, (byte) => byte.charCodeAt(0))))
    this.terminal.attachCustomKeyEventHandler((event) => {
      if (event.ctrlKey && event.key === '.') {
        if (event.type === 'keydown') leave()
        return false
      }
      const copies = event.ctrlKey && event.key === 'c' && this.terminal.hasSelection()
      return this.listener !== undefined && !copies
    })
    this.removeStyles = openWithStrictStyles(() => this.terminal.open(parent))
    // An agent's terminal may be taller than the window, and its cursor is where things happen.
    const showCursor = (): void => {
      const rowHeight = (this.terminal.element?.offsetHeight ?? 0) / this.terminal.rows
      parent.scrollTop = (this.terminal.buffer.active.cursorY + 1.5) * rowHeight - parent.clientHeight
    }
    this.terminal.onCursorMove(showCursor)
    this.resizes = new ResizeObserver(showCursor)
    this.resizes.observe(parent)
  }

  /** The listener gets keystrokes, and the emulator's answers to the queries in later output. */
  listen(listener: ((input: Uint8Array<ArrayBuffer>) => void) | undefined): void {
    this.listener = listener
    this.terminal.options.disableStdin = listener === undefined
    this.terminal.options.cursorBlink = listener !== undefined
  }

  /** Resolves once the output has been interpreted. */
  write(output: Uint8Array | string): Promise<void> {
    return this.backlog.write(output)
  }

  /** Says something in the dashboard's own voice. */
  note(text: string): Promise<void> {
    return this.write(aside(text))
  }

  reset(): Promise<void> {
    return this.write('\x18\x1bc')
  }

  resize({ cols, rows }: Size): void {
    const bounded = (side: number): number => Math.min(Math.max(side, 2), largestSide)
    this.terminal.resize(bounded(cols), bounded(rows))
  }

  /** Fills the parent, and returns the size that this took. */
  fit(): Size {
    const size = this.fitter.proposeDimensions()
    if (size && Number.isFinite(size.cols + size.rows)) this.resize(size)
    return { cols: this.terminal.cols, rows: this.terminal.rows }
  }

  announce(on: boolean): void {
    this.terminal.options.screenReaderMode = on
  }

  focus(): void {
    this.terminal.focus()
  }

  dispose(): void {
    this.resizes.disconnect()
    this.terminal.dispose()
    this.removeStyles()
  }
}
