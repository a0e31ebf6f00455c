import type { Schema } from '@/api'

type Summary = Schema<'SandboxSummary'>

/** A state that passes by itself counts as running. */
export function groupOf({ state }: Summary): 'running' | 'paused' | 'failed' {
  if (state === 'paused') return 'paused'
  return state === 'failed' || state === 'unreachable' ? 'failed' : 'running'
}

/** Every word must match: `key=value` a label exactly, and any other a part of the id, the template or a label. */
export function matcher(search: string): (sandbox: Summary) => boolean {
  const tests = search
    .split(/\s+/)
    .filter((word) => word !== '')
    .map((word) => {
      const equals = word.indexOf('=')
      if (equals > 0) {
        const [key, value] = [word.slice(0, equals), word.slice(equals + 1)]
        return ({ labels }: Summary) => Object.hasOwn(labels, key) && (value === '' || labels[key] === value)
      }
      const part = word.toLowerCase()
      return ({ id, template, labels }: Summary) =>
        [id, template, ...Object.entries(labels).flat()].some((text) => text.toLowerCase().includes(part))
    })
  return (sandbox) => tests.every((test) => test(sandbox))
}
