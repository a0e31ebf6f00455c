import { goTo, row } from './controls'
import { expect, expectAccessible, test } from './rig'

test('the keyboard alone works menus, dialogs and tabs, and the theme is kept', async ({ owner: page }) => {
  await page.goto('/app/keys')
  const menu = page.getByRole('button', { name: 'Actions for agent' })
  await menu.press('Enter')
  await expect(page.getByRole('menuitem', { name: 'Rotate' })).toBeFocused()
  await page.keyboard.press('ArrowDown')
  await page.keyboard.press('Enter')
  await expect(page.getByRole('dialog', { name: 'Revoke agent?' })).toBeVisible()
  await page.keyboard.press('Escape')
  await expect(menu).toBeFocused()
  await expect(row(page, 'agent')).toContainText('Active')

  await page.getByRole('tab', { name: 'Keys' }).press('ArrowRight')
  await expect(page).toHaveURL(/tab=tokens/)

  await page.getByRole('button', { name: /^Account/ }).press('Enter')
  await page.getByRole('menuitemradio', { name: 'Dark' }).press('Enter')
  await page.goto('/app/keys')
  await expect(row(page, 'agent')).toBeVisible()
  await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark')
  await expectAccessible(page)
})

test('a narrow screen fits, and a page that could not load can be tried again', async ({ owner: page, faults }) => {
  await page.setViewportSize({ width: 360, height: 700 })
  await page.goto('/app/no-such-page')
  await expect(page.getByRole('heading', { name: 'Page not found' })).toBeVisible()

  faults.allow(/status of 500/)
  await page.route('/v1/keys', (route) => route.fulfill({ status: 500, body: '<h1>A proxy failed</h1>' }), { times: 1 })
  await page.getByRole('button', { name: 'Menu' }).click()
  await goTo(page, 'API keys')
  await expect(page.getByRole('alert')).toContainText('status 500')
  await page.getByRole('button', { name: 'Try again' }).click()
  await expect(row(page, 'agent')).toBeVisible()
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360)
})

test('the reference has every operation, each at an address', async ({ owner: page, tenant }) => {
  const { paths } = await tenant.api.get<{ paths: Record<string, object> }>('/openapi.json')
  const operations = Object.values(paths).flatMap((item) => Object.keys(item).filter((key) => key !== 'parameters'))
  await page.goto('/app/reference?search=/')
  await expect(page.getByRole('heading', { level: 3 })).toHaveCount(operations.length)

  await page.getByLabel('Search operations').fill('create secret')
  await page.getByRole('button', { name: 'Create a secret' }).click()
  await page.reload()
  await expect(page.getByText('Needs the scope secrets:write')).toBeVisible()
  await expect(page.getByRole('group', { name: 'Example' })).toContainText(
    '{"name":"API_TOKEN","value":"VALUE","hosts":["api.example.com"]}',
  )
  await expect(page.getByText('What sandboxes see in its place.')).toBeVisible()
  await expectAccessible(page)
})
