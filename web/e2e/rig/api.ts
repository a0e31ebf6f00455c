import { setting } from './settings'

/** What most answers have. Name another type, such as `Schema<'Sandbox'>`, for more. */
export interface Answer {
  id: string
  [field: string]: unknown
}

export class Refusal extends Error {
  readonly status: number
  readonly code: string

  constructor(request: string, status: number, problem: { code: string; detail: string }) {
    super(`${request} answered ${status} ${problem.code}: ${problem.detail}`)
    this.status = status
    this.code = problem.code
  }
}

/** A program's client. A body is sent as JSON, unless it is bytes. An error is thrown as a Refusal. */
export class Api {
  readonly key: string

  constructor(key: string) {
    this.key = key
  }

  async send(method: string, path: string, body?: unknown): Promise<Response> {
    const response = await fetch(setting('GLOVEBOX_URL') + path, {
      method,
      headers: { Authorization: `Bearer ${this.key}` },
      body: body instanceof Uint8Array ? new Uint8Array(body) : JSON.stringify(body),
    })
    if (!response.ok) throw new Refusal(`${method} ${path}`, response.status, await response.json())
    return response
  }

  get<T = Answer>(path: string): Promise<T> {
    return this.json('GET', path)
  }

  post<T = Answer>(path: string, body?: unknown): Promise<T> {
    return this.json('POST', path, body)
  }

  put<T = Answer>(path: string, body?: unknown): Promise<T> {
    return this.json('PUT', path, body)
  }

  patch<T = Answer>(path: string, body?: unknown): Promise<T> {
    return this.json('PATCH', path, body)
  }

  delete<T = Answer>(path: string): Promise<T> {
    return this.json('DELETE', path)
  }

  /** Returns the output of a command, which must succeed. */
  async run(sandbox: string, command: string): Promise<string> {
    const result = await this.post<{ exit_code: number; stdout: string; stderr: string }>(
      `/v1/sandboxes/${sandbox}/exec`,
      { command },
    )
    if (result.exit_code !== 0) throw new Error(`${command} exited with ${result.exit_code}: ${result.stderr}`)
    return result.stdout
  }

  async upload(sandbox: string, path: string, contents: string): Promise<void> {
    await this.put(`/v1/sandboxes/${sandbox}/files?path=${encodeURIComponent(path)}`, Buffer.from(contents))
  }

  /** Returns a client with a token that is made from this one's credential. */
  async token(request: object): Promise<Api> {
    return new Api((await this.post<{ token: string }>('/v1/tokens', request)).token)
  }

  private async json<T>(method: string, path: string, body?: unknown): Promise<T> {
    const text = await (await this.send(method, path, body)).text()
    return JSON.parse(text || 'null') as T
  }
}

export const adminApi = (): Api => new Api(setting('GLOVEBOX_ADMIN_KEY'))
