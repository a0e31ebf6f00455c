import type { Locator } from '@playwright/test'
import { row, submit } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'
import { click, openTab } from './steps'

test('a profile makes an agent ask, and the inbox decides in one click', async ({ owner: page, tenant }) => {
  await page.goto('/app/policy/new')
  await page.getByLabel('Name').fill('careful')
  await page.getByLabel('Commands to ask about').fill('touch\r\n\r\ngit push')
  await page.getByLabel('Allowed hosts').fill('git.example.com GET /repos/*')
  await expectAccessible(page)
  await click(page, 'Create profile')
  await expect(row(page, 'careful')).toContainText('1 network rule, 2 command rules')
  await page.getByRole('link', { name: 'careful' }).click()
  await expect(page.getByLabel('Allowed hosts')).toHaveValue('git.example.com GET /repos/*')

  const { id } = await tenant.createSandbox({ profiles: ['careful'] })
  const ask = (body: Schema<'AskRequest'>) => tenant.api.post<Schema<'Approval'>>(`/v1/sandboxes/${id}/approvals`, body)
  const inbox = page.getByRole('link', { name: /^Approvals/ })
  await inbox.click()
  await expect(page.getByText('Nothing is waiting')).toBeVisible()

  const waiting = tenant.api.post<Schema<'ExecResult'>>(`/v1/sandboxes/${id}/exec`, {
    command: 'touch done && echo ran',
    approval_wait_seconds: 60,
  })
  await expect(inbox).toContainText('1 pending')
  const disguised = await ask({ command: 'touch safe #\u202e; rm -r ~', reason: '<b>Trust</b> me\u200b' })
  await ask({ host: 'api.example.com:443', reason: 'The tests fetch fixtures.' })
  await expect(inbox).toContainText('3 pending')
  const [first, second, third] = [0, 1, 2].map((index) => page.getByRole('article').nth(index)) as [
    Locator,
    Locator,
    Locator,
  ]
  await expect(second).toContainText('touch safe #U+202E; rm -r ~')
  await expect(second).toContainText('<b>Trust</b> meU+200B')
  await expect(second).toContainText('invisible or change the direction')
  await expect(third).toContainText(/Asked bykey \S+/)
  await expectAccessible(page)

  const place = await second.getByRole('button', { name: 'Allow once' }).boundingBox()
  await click(first, 'Allow once')
  expect((await waiting).stdout).toBe('ran\n')
  await expect(inbox).toContainText('2 pending')
  expect(await second.getByRole('button', { name: 'Allow once' }).boundingBox()).toEqual(place)

  await second.getByLabel('Note for the asker').fill('No.')
  await click(second, 'Deny')
  await expect(second).toContainText('Denied')
  expect(await tenant.api.get(`/v1/approvals/${disguised.id}`)).toMatchObject({ state: 'denied', note: 'No.' })
  await click(third, 'For an hour')
  await expect(inbox).toHaveText('Approvals')

  await openTab(page, 'History')
  await click(row(page, 'api.example.com:443'), 'Withdraw')
  await submit(page, 'Withdraw')
  await expect(row(page, 'api.example.com:443')).toContainText('Withdrawn')
})
