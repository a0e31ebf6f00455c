import { choose, downloadedText, press, row, submit, takeSecret } from './controls'
import { Api, expect, expectAccessible, test, type Schema } from './rig'

const markup = '<img src=x onerror=alert(1)>'

test('a key is made with chosen scopes, rotated and revoked, and the audit log finds it', async ({
  owner: page,
  tenant,
}) => {
  await page.goto('/app/keys')
  await page.getByRole('button', { name: 'Create key' }).click()
  await page.getByLabel('Name').fill(markup)
  await page.getByLabel('Custom').check()
  await page.getByLabel('files:write').uncheck()
  await page.getByLabel('audit:read').check()
  await expectAccessible(page)
  await press(page, 'Create key')
  const first = new Api(await takeSecret(page))
  const { scopes } = await first.get<Schema<'Me'>>('/v1/me')
  expect(scopes).toEqual(expect.arrayContaining(['audit:read', 'sandboxes:write']))
  expect(scopes).not.toContain('files:write')

  await choose(page, `Actions for ${markup}`, 'Rotate')
  await page.getByLabel('The old key works for').selectOption('0')
  await press(page, 'Rotate')
  const second = new Api(await takeSecret(page))
  await expect(first.get('/v1/me')).rejects.toThrow('401')
  await expect(row(page, markup).filter({ hasText: 'Expired' })).toBeVisible()
  await choose(page, `Actions for ${markup}`, 'Revoke')
  await second.get('/v1/me')
  await submit(page, 'Revoke')
  await expect(second.get('/v1/me')).rejects.toThrow('401')

  const token = await tenant.api.token({ actor: 'reviewer', scopes: ['usage:read'] })
  await expect(token.get('/v1/keys')).rejects.toThrow('403')
  await page.getByRole('tab', { name: 'Tokens' }).click()
  await row(page, 'reviewer').getByRole('button', { name: 'Revoke' }).click()
  await submit(page, 'Revoke')
  await expect(token.get('/v1/me')).rejects.toThrow('401')

  await page.goto('/app/audit')
  await page.getByLabel('Action').fill('Key')
  await page.keyboard.press('Enter')
  await expect(page).toHaveURL(/action=key\.\*/)
  await expect(row(page, 'token.revoke')).toBeHidden()
  await row(page, 'key.create').filter({ hasText: markup }).getByRole('button').click()
  await expect(page.getByRole('dialog')).toContainText(markup)
  await page.keyboard.press('Escape')
  await page.getByLabel('Outcome').selectOption('Refused')
  await expect(page.getByRole('row')).toHaveCount(2)
  await expect(row(page, 'key.list')).toContainText('token reviewer')
  await page.getByRole('button', { name: 'Verify chain' }).click()
  await expect(page.getByText('is intact')).toBeVisible()
  await expectAccessible(page)
  const exported = await downloadedText(page, () => choose(page, 'Export', 'JSON Lines'))
  expect(JSON.parse(exported)).toMatchObject({ action: 'key.list', outcome: 'refused' })
})

test('a change shows while the first read of its list is unanswered', async ({ owner: page }) => {
  await page.route(/\/v1\/secrets(\?|$)/, () => undefined, { times: 1 })
  const asked = page.waitForRequest(/\/v1\/secrets(\?|$)/)
  await page.goto('/app/secrets')
  await asked
  await page.getByRole('button', { name: 'Create secret' }).click()
  await page.getByLabel('Name').fill('API_TOKEN')
  await page.getByLabel('Value').fill('a value of some length')
  await page.getByLabel('Hosts').fill('api.example.com')
  await submit(page, 'Create secret')
  await expect(row(page, 'API_TOKEN')).toBeVisible()
})

test('a secret is stored, refuses a new host without its value, and is deleted', async ({ owner: page, tenant }) => {
  const stored = async (): Promise<Schema<'Secret'>[]> =>
    (await tenant.api.get<Schema<'SecretList'>>('/v1/secrets')).items
  await page.goto('/app/secrets')
  await page.getByRole('button', { name: 'Create secret' }).click()
  await page.getByLabel('Name').fill('API_TOKEN')
  await page.getByLabel('Value').fill('the first value')
  await page.getByLabel('Hosts').fill(' api.example.com,\r\n\r\n*.example.org\r\n')
  await submit(page, 'Create secret')
  expect(await stored()).toMatchObject([
    { name: 'API_TOKEN', hosts: expect.arrayContaining(['api.example.com', '*.example.org']) },
  ])

  await choose(page, 'Actions for API_TOKEN', 'Edit')
  await page.getByLabel('Hosts').fill('other.example.com')
  await press(page, 'Save')
  await expect(page.getByRole('alert')).toContainText('value')
  await page.getByLabel('Value').fill('the second value')
  await submit(page, 'Save')
  expect(await stored()).toMatchObject([{ version: 2, hosts: ['other.example.com'] }])

  await choose(page, 'Actions for API_TOKEN', 'Delete')
  await submit(page, 'Delete')
  await expect(page.getByText('No secrets yet')).toBeVisible()

  await tenant.api.post('/v1/secrets', { name: 'UNBOUND', value: 'eight bytes', hosts: [], unbound: true })
  await page.reload()
  await expect(row(page, 'UNBOUND')).toContainText('Any host in a header rule')
  await choose(page, 'Actions for UNBOUND', 'Edit')
  await page.getByLabel('Value').fill('the second value')
  await submit(page, 'Save')
  expect(await stored()).toMatchObject([{ version: 2, hosts: [] }])
})

test('a webhook is made, tested, changed and deleted', async ({ owner: page, upstream }) => {
  await page.goto('/app/webhooks')
  await page.getByRole('button', { name: 'Create webhook' }).click()
  await page.getByLabel('URL').fill(`${upstream.url}/hooks`)
  await press(page, 'Create webhook')
  expect(await takeSecret(page)).toMatch(/^whsec_/)
  await page.getByRole('link', { name: new URL(upstream.url).host }).click()
  await page.getByRole('button', { name: 'Send a test' }).click()
  await expect(row(page, 'webhook.test')).toContainText('HTTP 200')
  await expectAccessible(page)
  await page.getByRole('button', { name: 'webhook.test' }).click()
  await expect(page.getByRole('group', { name: 'Answer' })).toHaveText('hello')
  await page.keyboard.press('Escape')
  await page.getByRole('button', { name: 'Send again' }).click()
  await expect.poll(() => upstream.received.map(({ path }) => path)).toEqual(['/hooks', '/hooks'])

  await choose(page, 'More actions', 'Rotate secret')
  await press(page, 'Rotate')
  expect(await takeSecret(page)).toMatch(/^whsec_/)
  await page.getByRole('button', { name: 'Edit' }).click()
  await page.getByLabel('sandbox.paused').check()
  await submit(page, 'Save')
  await expect(page.getByText('sandbox.paused')).toBeVisible()
  await choose(page, 'More actions', 'Disable')
  await submit(page, 'Disable')
  await expect(page.getByRole('button', { name: 'Send a test' })).toBeDisabled()
  await choose(page, 'More actions', 'Delete')
  await submit(page, 'Delete')
  await expect(page.getByText('No webhooks yet')).toBeVisible()
})
