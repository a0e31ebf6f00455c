/** Round values from zero to at least `top`. Sizes are round in powers of two, and counts are never fractions. */
export function valueTicks(top: number, { binary, whole }: { binary: boolean; whole: boolean }): number[] {
  const rough = (top || 1) / 5
  const decade = 10 ** Math.floor(Math.log10(rough))
  const round = binary
    ? 2 ** Math.ceil(Math.log2(rough))
    : decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10)
  const step = whole ? Math.max(round, 1) : round
  return Array.from({ length: Math.ceil((top || 1) / step) + 1 }, (_, index) => index * step)
}

/** The powers of ten around the values. */
export function logTicks(values: number[]): number[] {
  const powers = values.filter((value) => value > 0).map(Math.log10)
  const low = powers.length > 0 ? Math.floor(Math.min(...powers)) : 1
  const high = Math.max(Math.ceil(Math.max(...powers)), low + 2)
  return Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index))
}

const minute = 60_000
const hour = 60 * minute
const day = 24 * hour
const timeSteps = [
  ...[5, 15, 30].map((count) => count * 1000),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * minute),
  ...[1, 2, 4, 6, 12].map((count) => count * hour),
  ...[1, 2, 4, 7, 14, 30, 60, 120].map((count) => count * day),
]

interface TimeAxis {
  ticks: number[]
  tickFormat: Intl.DateTimeFormat
  pointFormat: Intl.DateTimeFormat
}

/** Round times across the sorted `times`, about `most` of them. Whole days are the API's, which are in UTC. */
export function timeAxis(times: number[], most: number): TimeAxis {
  const [first = 0, last = 0] = [times[0], times.at(-1)]
  const daily = times.every((time) => time % day === 0)
  const step = timeSteps.find((size) => size >= (daily ? day : 0) && (last - first) / size <= most) ?? 365 * day
  const offset = daily ? 0 : new Date(first).getTimezoneOffset() * minute
  const ticks: number[] = []
  for (let time = Math.ceil((first - offset) / step) * step + offset; time <= last; time += step) ticks.push(time)

  const date = { month: 'short', day: 'numeric', timeZone: daily ? 'UTC' : undefined } as const
  const clock = (seconds: boolean) =>
    ({ hour: '2-digit', minute: '2-digit', second: seconds ? '2-digit' : undefined, hourCycle: 'h23' }) as const
  const exact = clock(times.some((time) => time % minute !== 0))
  return {
    ticks: times.length > 0 ? ticks : [],
    tickFormat: new Intl.DateTimeFormat(undefined, step >= day ? date : clock(step < minute)),
    pointFormat: new Intl.DateTimeFormat(undefined, daily ? date : { ...date, ...exact }),
  }
}
