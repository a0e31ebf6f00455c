/** Round values from zero to at least `top`. Sizes are round in powers of two, and counts are never fractions. */
export function valueTicks(top: number, { binary, whole }: { binary: boolean; whole: boolean }): number[] {
  const rough = (top || 1) / 4
  const decade = 10 ** Math.floor(Math.log10(rough))
  const round = binary
    ? 2 ** Math.ceil(Math.log2(rough))
    : decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10)
  const step = whole ? Math.max(round, 1) : round
  return Array.from({ length: Math.ceil((top || 1) / step) + 1 }, (_, index) => index * step)
}

/** At most `count` of the indexes below `length`, evenly spaced. */
export function spreadIndexes(length: number, count: number): number[] {
  const step = Math.ceil(length / Math.max(count, 1))
  return Array.from({ length }, (_, index) => index).filter((index) => index % step === Math.floor(step / 2))
}

const day = 86_400_000

/** Formats times as finely as their spacing needs. Whole days are the API's, which are in UTC. */
export function timeFormats(times: number[]): { tick: Intl.DateTimeFormat; full: Intl.DateTimeFormat } {
  const span = (times.at(-1) ?? 0) - (times[0] ?? 0)
  const date = { month: 'short', day: 'numeric' } as const
  if (times.every((time) => time % day === 0)) {
    const format = new Intl.DateTimeFormat(undefined, { ...date, timeZone: 'UTC' })
    return { tick: format, full: format }
  }
  const second = times.some((time) => time % 60_000 !== 0) && span < 600_000 ? '2-digit' : undefined
  const clock = { hour: '2-digit', minute: '2-digit', second, hourCycle: 'h23' } as const
  return {
    tick: new Intl.DateTimeFormat(undefined, span > 3 * day ? date : clock),
    full: new Intl.DateTimeFormat(undefined, { ...date, ...clock }),
  }
}
