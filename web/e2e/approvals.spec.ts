import type { Locator } from '@playwright/test'
import { click, goTo, openTab, row, submit } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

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

  await test.step('a blocked host joins the profile, whose editor loses nobody’s change', async () => {
    await tenant.api.run(id, 'curl -s http://packages.example.com/')
    await page.goto(`/app/sandboxes/${id}?tab=network`)
    await click(page, 'Allow packages.example.com:80')
    await page.getByLabel('Applies to').selectOption('Every sandbox with the profile careful')
    await submit(page, 'Add rule')
    await goTo(page, 'Policy')
    await page.getByRole('link', { name: 'careful' }).click()
    await expect(page.getByLabel('Allowed hosts')).toHaveValue('git.example.com GET /repos/*\npackages.example.com:80')

    const profile = `/v1/profiles/${page.url().split('/').at(-1)}`
    await page.getByLabel('Denied commands').fill('shutdown')
    await tenant.api.patch(profile, { description: 'Changed elsewhere' })
    await click(page, 'Save changes')
    await expect(page.getByRole('alert')).toContainText('Someone else has changed')
    await expect(page.getByLabel('Denied commands')).toHaveValue('shutdown')
    await page.reload()
    await page.getByLabel('Denied commands').fill('shutdown')
    await click(page, 'Save changes')
    await expect(row(page, 'careful')).toContainText('Changed elsewhere2 network rules, 3 command rules')

    await tenant.api.delete(`/v1/sandboxes/${id}`)
    await page.getByRole('link', { name: 'careful' }).click()
    await click(page, 'Delete')
    await submit(page, 'Delete')
    await expect(tenant.api.get(profile)).rejects.toThrow('404')
  })
})
