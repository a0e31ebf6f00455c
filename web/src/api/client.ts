import createClient, { createFinalURL, createQuerySerializer, defaultPathSerializer } from 'openapi-fetch'
import type { components, paths } from './schema.gen'

export type Schema<Name extends keyof components['schemas']> = components['schemas'][Name]
export type Scope = Schema<'Scope'>

export type GetPath = { [P in keyof paths]: paths[P] extends { get: object } ? P : never }[keyof paths]
export type GetParams<P extends GetPath> = paths[P]['get']['parameters']

/** A refusal by the API, or with status 0 a failure to reach it. */
export class ApiError extends Error {
  readonly status: number
  readonly code: string
  readonly traceId: string | undefined
  readonly problem: Partial<Schema<'Problem'>>

  constructor(status: number, problem: Partial<Schema<'Problem'>>) {
    super(problem.detail ?? `The server answered with status ${status}.`)
    this.status = status
    this.code = problem.code ?? 'unknown'
    this.traceId = problem.trace_id
    this.problem = problem
  }

  /** Whether the same request may succeed a little later. */
  get transient(): boolean {
    return this.status === 0 || this.status >= 502 || this.code === 'rate_limited'
  }
}

let csrfToken = ''

export function setCsrfToken(token: string): void {
  csrfToken = token
}

export function csrfHeaders(): Record<string, string> {
  return csrfToken ? { 'X-CSRF-Token': csrfToken } : {}
}

/** Like fetch, but proves the session and throws an ApiError for anything but success. */
export async function request(input: string | Request, init?: RequestInit): Promise<Response> {
  const outgoing = new Request(input, init)
  for (const [name, value] of Object.entries(csrfHeaders())) outgoing.headers.set(name, value)
  const response = await fetch(outgoing).catch((cause: unknown) => {
    if (outgoing.signal.aborted) throw cause
    throw new ApiError(0, { code: 'unreachable', detail: 'The server cannot be reached. Check your connection.' })
  })
  if (response.ok) return response
  // A proxy in front of the gateway may answer with something other than a problem.
  const problem = (await response.json().catch(() => null)) as Schema<'Problem'> | null
  throw new ApiError(response.status, problem ?? {})
}

export const api = createClient<paths>({ fetch: request })

/** The body of an answer. The client has already thrown if the request failed. */
export async function ok<Body>(call: Promise<{ data?: Body }>): Promise<Body> {
  return (await call).data as Body
}

export function apiUrl<P extends GetPath>(path: P, params?: GetParams<P>): string {
  return createFinalURL(path, {
    baseUrl: '',
    params: (params ?? {}) as Parameters<typeof createFinalURL>[1]['params'],
    querySerializer: createQuerySerializer(),
    pathSerializer: defaultPathSerializer,
  })
}
