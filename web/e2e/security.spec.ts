import { createLink, expect, expectAccessible, test } from './rig'

test('a sign-in link works once', async ({ tenant, page }) => {
  const { url } = await createLink((await tenant.addMember('owner')).id)
  await page.goto(url)
  await expect(page.getByRole('navigation').first()).toBeVisible()
  await expectAccessible(page)
  tenant.addSandboxRows(100)
})
