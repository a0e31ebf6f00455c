import { randomBytes } from 'node:crypto'
import { expect, type Page } from '@playwright/test'
import type { components } from '../../src/api/schema.gen'
import { adminApi, Api, Refusal } from './api'
import { addSandboxRows, removeSandboxRows } from './database'

export type Schema<Name extends keyof components['schemas']> = components['schemas'][Name]

export const unique = (prefix: string): string => `${prefix}-${randomBytes(4).toString('hex')}`

export function createLink(user: string): Promise<Schema<'SignInLink'>> {
  return adminApi().post(`/v1/admin/users/${user}/sign-in-links`)
}

/** Gives the page's browser a session, and opens no page. */
export async function signInAs(page: Page, user: string): Promise<Schema<'Me'>> {
  const response = await page.request.post('/v1/sign-in/link', { data: { secret: (await createLink(user)).secret } })
  await expect(response).toBeOK()
  return response.json()
}

/** Deletes what a test may have deleted already. */
export async function discard(path: string): Promise<void> {
  try {
    await adminApi().delete(path)
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error
  }
}

export class Tenant {
  readonly key: string
  private hasRows = false

  private constructor(
    readonly id: string,
    readonly name: string,
    /** Acts as an agent, with a key named `agent` that has every scope. */
    readonly api: Api,
  ) {
    this.key = api.key
  }

  static async create(name = unique('tenant')): Promise<Tenant> {
    const admin = adminApi()
    const { id } = await admin.post('/v1/admin/tenants', { name })
    const { key } = await admin.post<{ key: string }>(`/v1/admin/tenants/${id}/keys`, { name: 'agent' })
    return new Tenant(id, name, new Api(key))
  }

  createSandbox(request: Schema<'CreateSandboxRequest'> = {}): Promise<Schema<'Sandbox'>> {
    return this.api.post('/v1/sandboxes', request.snapshot ? request : { runtime: 'gvisor', ...request })
  }

  async addMember(role: Schema<'Role'>, email = `${unique(role)}@example.com`): Promise<Schema<'UserAccount'>> {
    const user = await adminApi().post<Schema<'UserAccount'>>('/v1/admin/users', { email })
    await adminApi().put(`/v1/admin/tenants/${this.id}/members/${user.id}`, { role })
    return user
  }

  /** Signs the page in as a new member. */
  async signIn(page: Page, role: Schema<'Role'> = 'owner'): Promise<Schema<'Me'>> {
    return signInAs(page, (await this.addMember(role)).id)
  }

  addSandboxRows(count: number): void {
    this.hasRows = true
    addSandboxRows(this.id, count)
  }

  async remove(): Promise<void> {
    if (this.hasRows) removeSandboxRows(this.id)
    await discard(`/v1/admin/tenants/${this.id}`)
  }
}
