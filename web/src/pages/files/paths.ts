import type { Schema } from '@/api'

// A path is held as text in which `%XX` stands for a byte: for `%` itself, and in a name that is not UTF-8.

export function escapeName(name: string): string {
  return name.replaceAll('%', '%25')
}

export function pathOf(file: Schema<'FileInfo'>): string {
  if (!file.path_base64) return escapeName(file.path)
  return atob(file.path_base64).replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`)
}

export function inQuery(path: string): string {
  return encodeURIComponent(path).replace(/%25(?=[0-9A-F]{2})/g, '%')
}

/** The path as plain text, or nothing if it is not UTF-8, since JSON cannot carry that. */
export function asText(path: string): string | undefined {
  try {
    return decodeURIComponent(inQuery(path))
  } catch {
    return undefined
  }
}

export function join(folder: string, name: string): string {
  return `${folder.replace(/\/+$/, '')}/${escapeName(name)}`
}

export function nameOf(path: string): string {
  const name = path.slice(path.lastIndexOf('/') + 1)
  return asText(name) ?? name
}

/** Each folder on the way to an absolute path, without the root. */
export function ancestry(path: string): string[] {
  const names = path.split('/').filter((name) => name !== '')
  return names.map((_, index) => `/${names.slice(0, index + 1).join('/')}`)
}
