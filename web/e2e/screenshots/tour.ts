import type { Page } from '@playwright/test'
import { expect, test } from '../rig'
import { seed } from './seed'

const looks = {
  light: { colorScheme: 'light', width: 1280 },
  dark: { colorScheme: 'dark', width: 1280 },
  narrow: { colorScheme: 'light', width: 390 },
} as const

async function capture(page: Page, name: string): Promise<void> {
  await expect(page.getByRole('heading', { level: 1 })).toBeVisible()
  await expect(page.getByRole('main').getByRole('status', { name: /Loading/ })).toHaveCount(0)
  for (const [look, { colorScheme, width }] of Object.entries(looks)) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 800 })
    await page.screenshot({ path: `test-results/screenshots/${look}/${name}.png` })
  }
  await page.setViewportSize({ width: looks.light.width, height: 800 })
}

async function captureNavigation(page: Page): Promise<void> {
  await page.goto('/app/')
  const links = page.getByRole('navigation').first().getByRole('link')
  await expect(links.first()).toBeVisible()
  for (const path of await links.evaluateAll((all) => all.map((link) => link.getAttribute('href') ?? ''))) {
    await page.goto(path)
    await capture(page, path.replace('/app/', '').replaceAll('/', '-'))
  }
}

test('take pictures of the pages, with real work in them', async ({ owner, admin, tenant, upstream }) => {
  const sandbox = await seed(tenant, upstream.port)
  await captureNavigation(owner)
  await captureNavigation(admin)
  await owner.goto(`/app/sandboxes/${sandbox}`)
  await expect(owner.getByRole('tab').first()).toBeVisible()
  for (const tab of await owner.getByRole('tab').all()) {
    await tab.click()
    await capture(owner, `sandbox-${(await tab.innerText()).toLowerCase().replace(/\W.*/s, '')}`)
  }
})
