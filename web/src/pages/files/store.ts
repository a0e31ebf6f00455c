import { ApiError, csrfHeaders, request, type Schema } from '@/api'
import { inQuery } from './paths'

export const previewBytes = 128 << 10

/** Options for a query. Reading again unasked could wake a sandbox that paused while the window was hidden. */
export const onlyWhenAsked = { refetchOnWindowFocus: false, refetchOnReconnect: false }

export interface Preview {
  /** Missing for a file that is not text. */
  text?: string
  whole: boolean
}

function decode(bytes: Uint8Array, whole: boolean): string | undefined {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0)
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8'
  const text = new TextDecoder(encoding).decode(bytes, { stream: !whole })
  return text.includes('\0') ? undefined : text.replaceAll('\r\n', '\n')
}

/** The routes that a sandbox's files and a volume's have in common. */
export class FileStore {
  readonly base: string

  constructor(base: string) {
    this.base = base
  }

  url(route: string, path: string): string {
    return `${this.base}${route}?path=${inQuery(path)}`
  }

  async stat(path: string): Promise<Schema<'FileInfo'>> {
    return (await request(this.url('/stat', path))).json() as Promise<Schema<'FileInfo'>>
  }

  async exists(path: string): Promise<boolean> {
    try {
      await this.stat(path)
      return true
    } catch (error) {
      if (error instanceof ApiError && error.code === 'file_not_found') return false
      throw error
    }
  }

  async list(path: string, limit: number, cursor?: string, signal?: AbortSignal): Promise<Schema<'FileList'>> {
    const page = `&limit=${limit}${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ''}`
    return (await request(this.url('/list', path) + page, { signal })).json() as Promise<Schema<'FileList'>>
  }

  /** Reads the start of a file, and never more, whatever its size is said to be. */
  async preview(path: string, signal: AbortSignal): Promise<Preview> {
    const response = await request(this.url('', path), { signal, headers: { Range: `bytes=0-${previewBytes}` } }).catch(
      (error: unknown) => {
        // No range fits a file of size 0, though one in /proc has contents.
        if (error instanceof ApiError && error.code === 'invalid_range') return request(this.url('', path), { signal })
        throw error
      },
    )
    const bytes = new Uint8Array(previewBytes + 1)
    const reader = response.body?.getReader()
    let length = 0
    while (reader && length < bytes.length) {
      const { value } = await reader.read()
      if (!value) break
      const part = value.subarray(0, bytes.length - length)
      bytes.set(part, length)
      length += part.length
    }
    await reader?.cancel()
    const whole = length <= previewBytes
    return { text: decode(bytes.subarray(0, Math.min(length, previewBytes)), whole), whole }
  }

  /** By XMLHttpRequest, since fetch reports no progress. */
  upload(path: string, file: File, progress: (sent: number) => void, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const call = new XMLHttpRequest()
      call.open('PUT', this.url('', path))
      call.responseType = 'json'
      for (const [name, value] of Object.entries(csrfHeaders())) call.setRequestHeader(name, value)
      call.upload.onprogress = ({ loaded }) => progress(loaded)
      call.onload = () =>
        call.status < 300
          ? resolve()
          : reject(new ApiError(call.status, (call.response as Schema<'Problem'> | null) ?? {}))
      call.onerror = () => reject(new Error('The upload was cut off, or the file could not be read.'))
      call.onabort = () => reject(new Error('The upload was cancelled.'))
      signal.addEventListener('abort', () => call.abort())
      call.send(file)
    })
  }

  async remove(path: string, recursive: boolean): Promise<void> {
    await request(`${this.url('', path)}&recursive=${recursive}`, { method: 'DELETE' })
  }

  async makeFolder(path: string): Promise<void> {
    await request(`${this.base}/mkdir`, { method: 'POST', body: JSON.stringify({ path }) })
  }

  async move(source: string, destination: string): Promise<void> {
    await request(`${this.base}/move`, { method: 'POST', body: JSON.stringify({ source, destination }) })
  }
}
