export const mostBacklogBytes = 1 << 20

interface Piece {
  /** Bytes are a program's output, and text is the dashboard's own, which is never skipped. */
  output: Uint8Array | string
  done: () => void
}

/**
 * Feeds an emulator one piece at a time. A WebSocket has no back-pressure, so when too much waits the oldest output is
 * skipped, and the prompt after a flood still appears.
 */
export class Backlog {
  private waiting: Piece[] = []
  private bytes = 0
  private skipped = false
  private busy = false

  constructor(
    private readonly feed: (output: Uint8Array | string, done: () => void) => void,
    private readonly gap: string,
  ) {}

  /** Resolves once the output has been interpreted or skipped. */
  write(output: Uint8Array | string): Promise<void> {
    while (this.bytes > mostBacklogBytes) {
      const oldest = this.waiting.findIndex((piece) => typeof piece.output !== 'string')
      this.take(oldest)?.done()
      this.skipped = true
    }
    return new Promise((done) => {
      this.waiting.push({ output, done })
      if (typeof output !== 'string') this.bytes += output.length
      if (!this.busy) this.next()
    })
  }

  private take(index: number): Piece | undefined {
    const [piece] = this.waiting.splice(index, 1)
    if (piece && typeof piece.output !== 'string') this.bytes -= piece.output.length
    return piece
  }

  private next(): void {
    const piece = this.skipped ? { output: this.gap, done: () => undefined } : this.take(0)
    this.skipped = false
    this.busy = piece !== undefined
    if (!piece) return
    this.feed(piece.output, () => {
      piece.done()
      this.next()
    })
  }
}
