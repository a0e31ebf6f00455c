import type { Notation } from '../policy/rules'

export type Pair = [name: string, value: string]

export const pair: Notation<Pair> = {
  format: ([name, value]) => `${name}=${value}`.replace(/[\r\n]/g, ' '),
  parse(line) {
    const equals = line.indexOf('=')
    return equals < 0 ? [line, ''] : [line.slice(0, equals).trim(), line.slice(equals + 1).trim()]
  },
}

export function recordOf(pairs: Pair[]): Record<string, string> {
  const names = pairs.map(([name]) => name)
  const repeated = names.find((name, index) => names.indexOf(name) !== index)
  if (repeated !== undefined) throw new Error(`“${repeated}” is given twice. Keep one of its lines.`)
  return Object.fromEntries(pairs)
}
