import { choose, click, row, setHidden, submit } from './controls'
import { expect, expectAccessible, sql, test } from './rig'

test('a sandbox is created, listed live among 10,000 at a bounded cost, and deleted', async ({
  owner: page,
  tenant,
}) => {
  const markup = '<img src=x onerror=alert(1)>'
  await page.goto('/app/sandboxes')
  await click(page, 'New sandbox')
  await page.getByLabel('Labels').fill(`job=first\njob=${markup}`)
  await click(page, 'Create sandbox')
  await expect(page.getByRole('dialog')).toContainText('“job” is given twice')
  await page.getByLabel('Labels').fill(`job=${markup}`)
  await expectAccessible(page)
  await submit(page, 'Create sandbox')
  await expect(page).toHaveURL(/\/sandboxes\/\w+$/)
  const id = page.url().split('/').at(-1) ?? ''

  tenant.addSandboxRows(10_000)
  const requests: string[] = []
  page.on(
    'request',
    (request) => request.url().includes('/v1/sandboxes') && requests.push(new URL(request.url()).pathname),
  )
  await page.getByRole('navigation', { name: 'Breadcrumb' }).getByRole('link').click()
  const table = page.getByRole('table', { name: 'Sandboxes' })
  const expectFewElements = async () => expect(await page.locator('body *').count()).toBeLessThan(1500)
  await expect(table).toHaveAttribute('aria-rowcount', '10002')
  await expect(row(page, id.slice(0, 12))).toContainText(`job=${markup}`)
  await expectFewElements()
  await expectAccessible(page)
  requests.length = 0

  await page.getByRole('region', { name: 'Sandbox list' }).press('End')
  await expect(row(page, 'job=job-10000')).toBeInViewport()
  await expectFewElements()

  await page.getByLabel('Search sandboxes').fill('team=3')
  await expect(table).toHaveAttribute('aria-rowcount', '2501')
  await page.getByLabel('Search sandboxes').fill('')
  await page.getByText('Running 1', { exact: true }).click()
  await expect(table).toHaveAttribute('aria-rowcount', '2')
  await expect(page).toHaveURL(/\?state=running$/)

  await tenant.api.patch(`/v1/sandboxes/${id}`, { labels: { job: 'renamed' } })
  await expect(table).toContainText('job=renamed')
  expect(requests).toEqual([])

  // A hidden tab has no stream, so it is never told of these removals.
  await setHidden(page, true)
  sql(`DELETE FROM sandboxes WHERE host_id = :'tenant'`, { tenant: tenant.id })
  await setHidden(page, false)
  await expect(page.getByText('All 1', { exact: true })).toBeVisible()

  await page.getByRole('link', { name: id.slice(0, 12) }).click()
  await choose(page, 'More actions', 'Delete')
  await click(page, 'Cancel')
  expect(await tenant.api.get(`/v1/sandboxes/${id}`)).toMatchObject({ state: 'running' })
  await choose(page, 'More actions', 'Delete')
  await submit(page, 'Delete')
  expect(await tenant.api.get(`/v1/sandboxes/${id}`)).toMatchObject({ state: 'deleted' })

  await page.goto('/app/sandboxes/nosuchsandbox')
  await expect(page.getByRole('main')).toContainText(/not found/i)
})
