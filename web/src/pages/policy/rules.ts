import type { Schema } from '@/api'

export type NetworkRule = Schema<'NetworkRule'>
export type SecretUse = Schema<'SecretUse'>

/** How the items of a list are written, one to a line. */
export interface Notation<T> {
  format: (item: T) => string
  parse: (line: string) => T
}

export const verbatim: Notation<string> = { format: (item) => item, parse: (line) => line }

/** A host, then any methods and paths: `api.example.com GET HEAD /v1/*`. The API judges each of them. */
export const networkRule: Notation<NetworkRule> = {
  format: (rule) =>
    typeof rule === 'string' ? rule : [rule.host, ...(rule.methods ?? []), ...(rule.paths ?? [])].join(' '),
  parse(line) {
    const [host = '', ...rest] = line.split(/\s+/)
    const paths = rest.filter((word) => word.startsWith('/'))
    const methods = rest.filter((word) => !word.startsWith('/'))
    if (rest.length === 0) return host
    return { host, ...(methods.length > 0 && { methods }), ...(paths.length > 0 && { paths }) }
  },
}

/** `NAME`, or `VARIABLE=NAME`. */
export const secretUse: Notation<SecretUse> = {
  format: (use) => (typeof use === 'string' ? use : use.env ? `${use.env}=${use.name}` : use.name),
  parse(line) {
    const equals = line.indexOf('=')
    return equals < 0 ? line : { env: line.slice(0, equals).trim(), name: line.slice(equals + 1).trim() }
  },
}

/** A line that was not edited stays the item that it was, even where the notation cannot express all of it. */
export function parseLines<T>(text: string, notation: Notation<T>, before: readonly T[] = []): T[] {
  const unchanged = new Map(before.map((item) => [notation.format(item).trim(), item]))
  return text
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter((line) => line !== '')
    .map((line) => unchanged.get(line) ?? notation.parse(line))
}

export function orNothing<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined
}

export function hostAndPort(host: string, port: number | undefined): string {
  if (!port) return host
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`
}

export function withRule(network: Schema<'Network'>, list: 'allow' | 'deny', rule: NetworkRule): Schema<'Network'> {
  const others = (network[list] ?? []).filter((other) => networkRule.format(other) !== networkRule.format(rule))
  return { ...network, [list]: [...others, rule] }
}

/** The parts that differ, for a PATCH. A part that was removed is sent empty, since one that is left out stays. */
export function changedParts(before: Schema<'Policy'>, after: Schema<'Policy'>): Schema<'Policy'> {
  const empty: Schema<'Policy'> = {
    profiles: [],
    network: {},
    secrets: [],
    commands: {},
    monitor: {},
    min_isolation: 'emulated',
  }
  const changes = (Object.keys(empty) as (keyof Schema<'Policy'>)[])
    .filter((part) => JSON.stringify(before[part] ?? empty[part]) !== JSON.stringify(after[part] ?? empty[part]))
    .map((part) => [part, after[part] ?? empty[part]])
  return Object.fromEntries(changes) as Schema<'Policy'>
}
