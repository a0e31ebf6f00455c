import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { choose, click, hold, openTab, press, row, submit, toasts } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

function endlessBuild(folder: string): Buffer {
  mkdirSync(folder, { recursive: true })
  copyFileSync('/bin/busybox', `${folder}/busybox`)
  writeFileSync(
    `${folder}/Dockerfile`,
    'FROM scratch\nCOPY busybox /\nRUN ["/busybox", "sh", "-c", "echo step$((6*7)); /busybox sleep 600"]\n',
  )
  return execFileSync('tar', ['-cC', folder, '.'], { maxBuffer: 1 << 24 })
}

test('a build is followed live and cancelled, and another becomes a tagged version with a pool', async ({
  owner: page,
  tenant,
  adminApi,
}, { outputDir }) => {
  const startBuild = async () => {
    await page.goto('/app/templates')
    await click(page, 'Build a template')
    await page.getByRole('dialog').getByLabel('Template', { exact: true }).fill('my-tools')
  }
  await startBuild()
  await page.getByText('Archive', { exact: true }).click()
  await page
    .getByLabel('Archive file')
    .setInputFiles({ name: 'context.tar', mimeType: 'application/x-tar', buffer: endlessBuild(outputDir) })
  await submit(page, 'Start build')
  await expect(page.getByRole('log')).toContainText('step42')
  await expect(page.getByText('Running', { exact: true })).toBeVisible()
  await expectAccessible(page)
  await click(page, 'Cancel build')
  await submit(page, 'Cancel build')
  await expect(page.getByText('Cancelled', { exact: true })).toBeVisible()

  const buildAndOpen = async () => {
    await startBuild()
    await page.getByLabel('Dockerfile text').fill('FROM scratch\nCOPY <<EOF /hello\nhello\nEOF\n')
    await submit(page, 'Start build')
    await page.getByRole('link', { name: 'Open the template' }).click()
  }
  await buildAndOpen()
  await choose(page, 'Actions for version 2', 'Add a tag')
  await page.getByLabel('Tag', { exact: true }).fill('v1.0')
  await submit(page, 'Add tag')
  await expect(row(page, 'v2')).toContainText('v1.0')
  await expectAccessible(page)

  const pool = await adminApi.post<Schema<'Pool'>>('/v1/admin/pools', {
    tenant: tenant.id,
    template: 'my-tools:v1.0',
    memory_mib: 256,
    minimum: 0,
  })
  await openTab(page, 'Warm pools')
  await expect(row(page, 'my-tools:v1.0')).toContainText('256 MiB')
  await adminApi.delete(`/v1/admin/pools/${pool.id}`)

  await openTab(page, 'Versions')
  await choose(page, 'Actions for version 2', 'Remove the tag v1.0')
  await submit(page, 'Remove')
  await expect(row(page, 'v2').getByRole('cell').nth(1)).toHaveText('latest')
  await choose(page, 'Actions for version 2', 'Delete')
  await expect(page.getByRole('dialog')).toContainText('the template goes with it')
  await submit(page, 'Delete')
  await expect(page).toHaveURL(/\/templates$/)

  await buildAndOpen()
  await choose(page, 'More actions', 'Delete')
  await page.getByLabel('Type “my-tools” to confirm').fill('my-tools')
  await submit(page, 'Delete')
  await expect(page.getByRole('table', { name: 'Templates' }).getByRole('link', { name: 'base' })).toBeVisible()
  await expect(page.getByRole('link', { name: 'my-tools' })).toBeHidden()

  await test.step('every page of snapshots is offered', async () => {
    await page.route('**/v1/snapshots?*', (route) => {
      const name = route.request().url().includes('cursor=') ? 'older' : 'newer'
      const items = [{ id: name, name, created_at: new Date().toISOString() }]
      return route.fulfill({ json: { items, next_cursor: name === 'newer' ? 'more' : null } })
    })
    await startBuild()
    await page.getByRole('radio', { name: 'Snapshot' }).check()
    await expect(page.getByRole('dialog').getByRole('option')).toHaveText(['Choose one', /^newer/, /^older/])
    await press(page, 'Cancel')
  })

  await test.step('a dialog that is closed while busy reports a failure, and a success leads nowhere', async () => {
    const abandon = async () => {
      await startBuild()
      const request = await hold(page, '**/v1/builds', () => press(page, 'Start build'))
      await submit(page, 'Cancel')
      return request
    }
    await (await abandon()).fulfill({ status: 409, json: { detail: 'too many builds' } })
    await expect(toasts(page)).toContainText('Too many builds.')

    const request = await abandon()
    await click(page, 'Build a template')
    // The list is read again once the dialog has done all that it will.
    await Promise.all([page.waitForResponse(/\/v1\/templates/), request.fulfill({ status: 202, json: { id: 'late' } })])
    await expect(page).toHaveURL(/\/templates$/)
    await expect(page.getByRole('dialog')).toBeVisible()
  })
})
