export const mostBacklogBytes = 1 << 20
export const mostLagMs = 5000
/** The end of the output, which is shown however late. */
const keptBytes = 1 << 10
// The emulator yields to the page only between pieces, and a single escape can take it milliseconds.
const escapesInAPiece = 8
// A hidden tab's timers wait a second or more, which is not the output's doing.
const longestPieceMs = 500
const escape = 0x1b
const controlSequenceIntroducer = 0x9b

interface Piece {
  /** Bytes are a program's output, and text is the dashboard's own, which is never skipped. */
  output: Uint8Array | string
  /** The time spent on earlier output when this came. */
  came: number
  done: () => void
}

function firstPieceLength(output: Uint8Array): number {
  let escapes = 0
  const end = output.findIndex(
    (byte) => (byte === escape || byte === controlSequenceIntroducer) && ++escapes > escapesInAPiece,
  )
  return end < 0 ? output.length : end
}

/**
 * Feeds an emulator one piece at a time. A WebSocket has no back-pressure, so when too much waits, or it waits too long,
 * the oldest output is skipped, and the prompt after a flood still appears.
 */
export class Backlog {
  private waiting: Piece[] = []
  private bytes = 0
  private spent = 0
  private skipped = false
  private busy = false

  constructor(
    private readonly feed: (output: Uint8Array | string, done: () => void) => void,
    private readonly gap: string,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** Resolves once the output has been interpreted or skipped. */
  write(output: Uint8Array | string): Promise<void> {
    this.skipTo(mostBacklogBytes)
    return new Promise((done) => {
      this.waiting.push({ output, came: this.spent, done })
      if (typeof output !== 'string') this.bytes += output.length
      if (!this.busy) this.next()
    })
  }

  private skipTo(bytes: number): void {
    while (this.bytes > bytes) {
      const oldest = this.waiting.findIndex((piece) => typeof piece.output !== 'string')
      this.take(oldest, () => this.bytes - bytes)?.done()
      this.skipped = true
    }
  }

  /** Takes so many bytes off a piece, or all of it. */
  private take(index: number, count: (output: Uint8Array) => number): Omit<Piece, 'came'> | undefined {
    const piece = this.waiting[index]
    if (piece && typeof piece.output !== 'string') {
      const output = piece.output.subarray(0, count(piece.output))
      this.bytes -= output.length
      if (output.length < piece.output.length) {
        piece.output = piece.output.subarray(output.length)
        return { output, done: () => undefined }
      }
    }
    return this.waiting.splice(index, 1)[0]
  }

  private next(): void {
    if (this.spent - (this.waiting[0]?.came ?? this.spent) > mostLagMs) this.skipTo(keptBytes)
    const piece = this.skipped ? { output: this.gap, done: () => undefined } : this.take(0, firstPieceLength)
    this.skipped = false
    this.busy = piece !== undefined
    if (!piece) return
    const began = this.now()
    this.feed(piece.output, () => {
      this.spent += Math.min(this.now() - began, longestPieceMs)
      piece.done()
      this.next()
    })
  }
}
