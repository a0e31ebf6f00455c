const number = new Intl.NumberFormat('en', { maximumFractionDigits: 2 })
const rounded = new Intl.NumberFormat('en', { maximumFractionDigits: 1 })
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

export function formatNumber(value: number): string {
  return number.format(value)
}

export function formatPercent(share: number): string {
  return `${rounded.format(share * 100)}%`
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10), units.length - 1)
  return `${rounded.format(bytes / 1024 ** power)} ${units[power]}`
}

export function formatMiB(mebibytes: number): string {
  return formatBytes(mebibytes * 1024 ** 2)
}

/** The two largest units, as in "1h 30m". */
export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds)
  const parts = [
    `${Math.floor(whole / 86400)}d`,
    `${Math.floor(whole / 3600) % 24}h`,
    `${Math.floor(whole / 60) % 60}m`,
    `${whole % 60}s`,
  ]
  const counts = (part: string): boolean => !part.startsWith('0')
  const first = parts.findIndex(counts)
  if (first < 0) return '0s'
  return parts
    .slice(first, first + 2)
    .filter(counts)
    .join(' ')
}

export function formatMillis(millis: number): string {
  if (millis < 1000) return `${millis < 10 ? rounded.format(millis) : Math.round(millis)} ms`
  return millis < 60_000 ? `${rounded.format(millis / 1000)} s` : formatDuration(millis / 1000)
}

export function formatDateTime(time: string | number): string {
  return dateTime.format(new Date(time))
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatNumber(count)} ${count === 1 ? one : many}`
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1)
}

export function stateName(state: string): string {
  return capitalize(state.replaceAll('_', ' '))
}

/** Makes a sentence of an API's message. A field's name at its start keeps its spelling. */
export function sentence(message: string): string {
  const text = /^[a-z]+ /.test(message) ? capitalize(message) : message
  return /[.?!]$/.test(text) ? text : `${text}.`
}
