import { AxeBuilder } from '@axe-core/playwright'
import { test as base, expect, type BrowserContext, type Page } from '@playwright/test'
import { adminApi, type Api } from './api'
import { Faults } from './faults'
import { discard, signInAs, Tenant, unique } from './tenant'
import { startUpstream, type Upstream } from './upstream'

export { expect }
export { Api, Refusal } from './api'
export { sql } from './database'
export { createLink, discard, signInAs, Tenant, unique, type Schema } from './tenant'

interface Fixtures {
  faults: Faults
  adminApi: Api
  /** A new tenant, which is deleted with all that it has when the test ends. */
  tenant: Tenant
  /** The test's `page`, signed in as the tenant's owner. */
  owner: Page
  /** A page in another browser, signed in as a platform admin who belongs to no tenant. */
  admin: Page
  /** Opens a page in another browser, with no session. */
  newPage: () => Promise<Page>
  upstream: Upstream
}

export const test = base.extend<Fixtures>({
  faults: async ({}, use) => {
    await use(new Faults())
  },
  context: async ({ context, faults }, use) => {
    await faults.watch(context)
    await use(context)
    expect(faults.take(), 'faults in the browser').toEqual([])
  },
  newPage: async ({ browser, faults }, use) => {
    const contexts: BrowserContext[] = []
    await use(async () => {
      const context = await browser.newContext()
      contexts.push(context)
      await faults.watch(context)
      return context.newPage()
    })
    await Promise.all(contexts.map((context) => context.close()))
    expect(faults.take(), 'faults in the browser').toEqual([])
  },
  adminApi: async ({}, use) => {
    await use(adminApi())
  },
  tenant: async ({}, use) => {
    const tenant = await Tenant.create()
    await use(tenant)
    await tenant.remove()
  },
  owner: async ({ tenant, page }, use) => {
    await tenant.signIn(page)
    await use(page)
  },
  admin: async ({ adminApi, newPage }, use) => {
    const user = await adminApi.post('/v1/admin/users', { email: `${unique('admin')}@example.com`, admin: true })
    const page = await newPage()
    await signInAs(page, user.id)
    await use(page)
    await page.goto('about:blank')
    await discard(`/v1/admin/users/${user.id}`)
  },
  upstream: async ({}, use) => {
    const upstream = await startUpstream()
    await use(upstream)
    upstream.close()
  },
})

/** Checks the page as it stands against WCAG 2.2 at level AA. */
export async function expectAccessible(page: Page): Promise<void> {
  // The legacy mode opens no second page, which halves the cost, and differs only for frames.
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ['violations'], preload: false })
    .withTags(['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'])
    .analyze()
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`),
  )
  expect(found, `accessibility of ${page.url()}`).toEqual([])
}
