import { choose, expectToast, goTo, press, row, submit, takeSecret } from './controls'
import { expect, expectAccessible, Tenant, test, unique } from './rig'

test('a shared address opens after signing in with a password, and an ended session asks again', async ({
  tenant,
  adminApi,
  page,
}) => {
  const user = await tenant.addMember('viewer')
  await adminApi.patch(`/v1/admin/users/${user.id}`, { password: 'the first password' })
  const signIn = async (password: string): Promise<void> => {
    await page.getByLabel('Email').fill(user.email)
    await page.getByLabel('Password').fill(password)
    await page.keyboard.press('Enter')
  }

  await page.goto('/app/audit?outcome=refused')
  await signIn('not the password')
  await expect(page.getByRole('alert')).toContainText('password')
  await expectAccessible(page)
  await signIn('the first password')
  await expect(page.getByLabel('Outcome')).toHaveValue('refused')

  await expect(page.getByRole('link', { name: 'API keys' })).toBeHidden()
  await goTo(page, 'Members')
  await expect(row(page, user.email)).toContainText('Viewer')
  await expect(page.getByRole('button', { name: 'Invite' })).toBeHidden()

  await choose(page, /^Account/, 'Your account')
  await page.getByLabel('Current password').fill('the first password')
  await page.getByLabel('New password').fill('the second password')
  await expectToast(page, 'Password changed', () => page.keyboard.press('Enter'))
  const otherTab = await page.context().newPage()
  await otherTab.goto('/app/account')
  await choose(otherTab, /^Account/, 'Sign out')
  await signIn('the second password')
  await goTo(page, 'Secrets')
  await expect(page.getByText('No secrets yet')).toBeVisible()

  await adminApi.patch(`/v1/admin/users/${user.id}`, { password: 'the third password' })
  // As on coming back to the tab.
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange', { bubbles: true })))
  await signIn('the third password')
  await expect(page.getByText('No secrets yet')).toBeVisible()
  await page.goto('/app/keys')
  await expect(page.getByText('This page needs the scope keys:read')).toBeVisible()
})

test('an invited person signs up, joins a second tenant, and is removed', async ({ tenant, owner, newPage }) => {
  const email = `${unique('guest')}@example.com`
  await tenant.api.post('/v1/invitations', { email: 'mistake@example.com', role: 'owner' })
  await owner.goto('/app/members')
  await owner.getByRole('button', { name: 'Withdraw' }).click()
  await submit(owner, 'Withdraw')
  await expect(owner.getByText('Open invitations')).toBeHidden()
  await owner.getByRole('button', { name: 'Invite' }).click()
  await owner.getByLabel('Email').fill(email)
  await owner.getByLabel('Role').selectOption('Approver')
  await press(owner, 'Create link')
  const link = await takeSecret(owner)
  await expect(row(owner, email)).toContainText('Withdraw')

  const guest = await newPage()
  await guest.goto(link)
  await guest.getByLabel('Password').fill('a password of their own')
  await guest.keyboard.press('Enter')
  await expect(guest.getByRole('button', { name: `Switch tenant: ${tenant.name}` })).toContainText('Approver')

  const other = await Tenant.create()
  try {
    await other.api.post('/v1/secrets', { name: 'ONLY_THERE', value: 'eight bytes', hosts: ['api.example.com'] })
    const { secret } = await other.api.post<{ secret: string }>('/v1/invitations', { email, role: 'viewer' })
    await guest.goto(`/app/sign-up#invitation=${secret}`)
    await guest.getByRole('button', { name: 'Accept invitation' }).click()
    await goTo(guest, 'Secrets')
    await expect(row(guest, 'ONLY_THERE')).toBeVisible()
    await choose(guest, /^Switch tenant/, tenant.name)
    await expect(guest.getByRole('button', { name: `Switch tenant: ${tenant.name}` })).toBeVisible()
    await goTo(guest, 'Secrets')
    await expect(guest.getByText('No secrets yet')).toBeVisible()
  } finally {
    await other.remove()
  }

  await goTo(owner, 'Get started')
  await goTo(owner, 'Members')
  await choose(owner, `Actions for ${email}`, 'Change role')
  await owner.getByRole('combobox', { name: 'Role' }).selectOption('Member')
  await submit(owner, 'Change role')
  await expect(row(owner, email)).toContainText('Member')
  await choose(owner, `Actions for ${email}`, 'Remove')
  await submit(owner, 'Remove')
  await expect(row(owner, email)).toBeHidden()
})

test('single sign-on comes back to the page that was asked for', async ({ tenant, page }) => {
  // The gateway's own tests cover the exchange with a provider. This stands in for it: a session, and back to the root.
  await page.route('/v1/sign-in', (route) => route.fulfill({ json: { password: true, oidc: true } }))
  await page.route('/v1/sign-in/oidc', async (route) => {
    await tenant.signIn(page)
    await route.fulfill({ status: 303, headers: { Location: '/' } })
  })
  await page.goto('/app/keys?tab=tokens')
  await page.getByRole('button', { name: 'Continue with single sign-on' }).click()
  await expect(page.getByText('No working tokens')).toBeVisible()
})
