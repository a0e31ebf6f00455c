import { click, submit } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

test('a volume is filled in the browser, mounted in a new sandbox, and deleted', async ({ owner: page, tenant }) => {
  await page.goto('/app/volumes')
  await click(page, 'New volume')
  await page.getByLabel('Name').fill('datasets')
  await page.getByLabel('Size (MiB)').fill('16')
  await submit(page, 'Create volume')
  await click(page, 'Resize')
  await page.getByLabel('Size (MiB)').fill('32')
  await submit(page, 'Resize')
  await expect(page.getByRole('meter', { name: 'Space used' })).toHaveAttribute('aria-valuetext', /of 32 MiB$/)
  await click(page, 'New folder')
  await page.getByRole('dialog').getByLabel('Name').fill('raw')
  await submit(page, 'Create folder')
  await page.getByRole('link', { name: 'raw' }).click()
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'rows.csv', mimeType: 'text/csv', buffer: Buffer.from('a,b') })
  await page.getByRole('link', { name: 'rows.csv' }).click()
  await expect(page.getByRole('region', { name: 'File contents' })).toHaveText('a,b')
  await expectAccessible(page)

  await page.getByRole('link', { name: 'Sandboxes' }).click()
  await click(page, 'New sandbox')
  await click(page, 'Mount a volume')
  await submit(page, 'Create sandbox')
  await expect(page).toHaveURL(/\/sandboxes\/\w+$/)
  const sandbox = `/v1/sandboxes/${page.url().split('/').at(-1)}`
  const read = await tenant.api.post<Schema<'ExecResult'>>(`${sandbox}/exec`, {
    command: 'cat /mnt/datasets/raw/rows.csv',
  })
  expect(read.stdout).toBe('a,b')

  await page.getByRole('link', { name: 'datasets' }).click()
  await click(page, 'Delete')
  await page.getByLabel('Type “datasets” to confirm').fill('datasets')
  await click(page.getByRole('dialog'), 'Delete')
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('sandbox')
  await tenant.api.delete(sandbox)
  await submit(page, 'Delete')
  await expect(page.getByText('No volumes yet')).toBeVisible()
})
