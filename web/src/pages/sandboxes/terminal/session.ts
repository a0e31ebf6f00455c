import { ApiError, apiUrl, readEvents, request, type Schema } from '@/api'
import { isRunning } from '../useLiveSandbox'
import type { Screen, Size } from './screen'

export type Status =
  | { phase: 'connecting' | 'open' }
  | { phase: 'exited'; exit: NonNullable<Schema<'Exit'>> }
  | { phase: 'failed'; message: string }

type Frame = Schema<'OutputEvent'> | Schema<'TerminalResize'>

const inputFrameBytes = 64 << 10
const firstRetryMs = 250
const longestRetryMs = 10_000

/** Joins a screen to a terminal, across broken connections and changes between watching and typing. */
export class TerminalSession {
  private readonly screen: Screen
  private readonly path: { sandbox: string; process: string }
  private readonly report: (status: Status) => void
  private cursor: string | undefined
  private socket: WebSocket | undefined
  private size: Size | undefined

  constructor(screen: Screen, path: { sandbox: string; process: string }, report: (status: Status) => void) {
    this.screen = screen
    this.path = path
    this.report = report
  }

  /** Runs until the terminal ends or `signal` aborts. A watcher never sends a frame. */
  async run(typing: boolean, signal: AbortSignal): Promise<void> {
    for (let delay = firstRetryMs; ; delay = Math.min(2 * delay, longestRetryMs)) {
      this.report({ phase: 'connecting' })
      const began = Date.now()
      const end = await this.connect(typing, signal).catch((error: unknown): Status | undefined =>
        error instanceof ApiError && error.status >= 400 && error.status < 500
          ? { phase: 'failed', message: error.message }
          : undefined,
      )
      if (signal.aborted) return
      if (end) return this.report(end)
      if (Date.now() - began > longestRetryMs) delay = firstRetryMs
      this.report({ phase: 'connecting' })
      await new Promise((resolve) => setTimeout(resolve, delay))
      if (signal.aborted) return
    }
  }

  /** Sets the size of the terminal in the sandbox, whenever this session can type. */
  resize(size: Size): void {
    this.size = size
    this.socket?.send(JSON.stringify({ type: 'resize', ...size }))
  }

  /** Resolves with how the terminal ended, or with nothing if the connection broke. */
  private async connect(typing: boolean, signal: AbortSignal): Promise<Status | undefined> {
    // A pause breaks the connection, and a new one would wake a sandbox that resumes by itself.
    if (!(await isRunning(this.path.sandbox, signal))) return undefined
    const end = typing ? await this.catchUp(signal) : undefined
    if (end ?? signal.aborted) return end

    const route = typing
      ? '/v1/sandboxes/{sandbox}/terminals/{process}'
      : '/v1/sandboxes/{sandbox}/terminals/{process}/watch'
    const address = new URL(apiUrl(route, { path: this.path, query: { cursor: this.cursor } }), location.href)
    const socket = new WebSocket(address.href.replace(/^http/, 'ws'))
    socket.binaryType = 'arraybuffer'
    return new Promise((resolve) => {
      const finish = (status?: Status) => {
        signal.removeEventListener('abort', abort)
        socket.onopen = socket.onmessage = socket.onclose = null
        // Closing a socket that is not open yet is reported as an error.
        if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close()
        else socket.close()
        this.socket = undefined
        this.screen.listen(undefined)
        resolve(status)
      }
      const abort = () => finish()
      signal.addEventListener('abort', abort)
      socket.onclose = abort
      socket.onopen = () => {
        if (typing) this.beginTyping(socket)
        this.report({ phase: 'open' })
      }
      socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
        if (typeof data !== 'string') return void this.screen.write(new Uint8Array(data))
        const status = this.handle(JSON.parse(data) as Frame)
        if (status) finish(status.phase === 'connecting' ? undefined : status)
      }
    })
  }

  /**
   * Shows past output while the screen is still mute. It may hold queries, and answers to them would be typed into
   * whatever runs now.
   */
  private async catchUp(signal: AbortSignal): Promise<Status | undefined> {
    const query = { follow: false, encoding: 'base64', cursor: this.cursor } as const
    const response = await request(
      apiUrl('/v1/sandboxes/{sandbox}/processes/{process}/output', { path: this.path, query }),
      { signal },
    )
    for await (const events of readEvents<Schema<'OutputEvent'>>(response)) {
      signal.throwIfAborted()
      for (const event of events) {
        if (event.data) void this.screen.write(Uint8Array.from(atob(event.data), (byte) => byte.charCodeAt(0)))
        const status = this.handle(event)
        if (status?.phase === 'connecting') throw new Error('The output is unavailable.')
        if (status) return status
      }
      await this.screen.write('')
    }
    await this.screen.write('')
    return undefined
  }

  private beginTyping(socket: WebSocket): void {
    this.socket = socket
    if (this.size) this.resize(this.size)
    this.screen.listen((input) => {
      for (let start = 0; start < input.length; start += inputFrameBytes)
        socket.send(input.subarray(start, start + inputFrameBytes))
    })
  }

  private handle(frame: Frame): Status | undefined {
    if (frame.type === 'resize') return void this.screen.resize(frame)
    this.cursor = frame.cursor || this.cursor
    if (frame.type === 'lost') void this.screen.note('Earlier output is no longer kept')
    if (frame.type === 'rewound') {
      void this.screen.reset()
      // What follows is past output again, so a session that types must catch up afresh.
      if (this.socket) return { phase: 'connecting' }
    }
    if (frame.exit) return { phase: 'exited', exit: frame.exit }
    if (frame.error)
      return frame.error.code === 'unavailable'
        ? { phase: 'connecting' }
        : { phase: 'failed', message: frame.error.detail }
    return undefined
  }
}
