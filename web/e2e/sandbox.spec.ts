import { readFile } from 'node:fs/promises'
import { expect, expectAccessible, test, type Schema } from './rig'
import { chooseFromMenu, openTab, press, rowWith, submit } from './steps'

test('a sandbox’s files, processes, network, policy, services and snapshots', async ({
  owner: page,
  tenant,
  upstream,
}) => {
  const { id } = await tenant.createSandbox()
  const sandbox = `/v1/sandboxes/${id}`
  const run = async (command: string) =>
    (await tenant.api.post<Schema<'ExecResult'>>(`${sandbox}/exec`, { command })).stdout
  await page.goto(`/app/sandboxes/${id}?tab=files`)

  await test.step('files', async () => {
    await run(String.raw`mkdir work && cd work && printf '<script>alert(1)</script>' > page.html && printf latin > "$(printf 'caf\351 100%%')" &&
      yes line | head -c 3000000 > huge.log && printf 'a\0b' > blob && printf '\377\376h\0i\0' > wide.txt && : > empty && ln -s /etc settings`)
    const contents = page.getByRole('region', { name: 'File contents' })
    const open = (name: string | RegExp) =>
      page.getByRole('table', { name: 'Files' }).getByRole('link', { name }).click()
    await press(page, 'Refresh')
    await open('work')
    await open('page.html')
    await page.reload()
    await expect(contents).toHaveText('<script>alert(1)</script>')
    await expectAccessible(page)
    await open(/^caf. 100%$/)
    await expect(contents).toHaveText('latin')
    await open('wide.txt')
    await expect(contents).toHaveText('hi')
    await open('huge.log')
    await expect(page.getByText('Only the first 128 KiB')).toBeVisible()
    expect(await contents.textContent()).toHaveLength(128 << 10)
    await open('blob')
    await expect(page.getByText('This is not a text file')).toBeVisible()
    await open('empty')
    await expect(page.getByText('This file is empty')).toBeVisible()
    await open('settings')
    await expect(rowWith(page, 'os-release')).toBeVisible()
    await page.goBack()

    const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, index) => index % 251))
    const upload = (name: string) =>
      page.locator('input[type=file]').setInputFiles({ name, mimeType: 'text/plain', buffer: bytes })
    await upload('page.html')
    await press(page, 'Cancel')
    await upload('a&b 5%25.bin')
    const download = page.waitForEvent('download')
    await chooseFromMenu(page, 'Actions for a&b 5%25.bin', 'Download')
    expect(bytes.equals(await readFile(await (await download).path()))).toBe(true)
    await chooseFromMenu(page, 'Actions for a&b 5%25.bin', 'Rename')
    await page.getByRole('dialog').getByLabel('Name').fill('kept')
    await submit(page, 'Rename')
    await chooseFromMenu(page, 'Actions for huge.log', 'Delete')
    await submit(page, 'Delete')
    expect(await run('cd work; cat page.html; wc -c kept; ls huge.log')).toBe('<script>alert(1)</script>70000 kept\n')
  })

  await test.step('processes', async () => {
    await openTab(page, 'Processes')
    await page
      .getByLabel('Command')
      .fill(String.raw`printf '\033[1m<b>serving</b>\n'; cd work; exec python3 -m http.server 8000 --bind 127.0.0.1`)
    await press(page, 'Run')
    await expect(page.getByRole('log')).toContainText('<b>serving</b>')
    await run('until curl -s 127.0.0.1:8000/probe; do sleep 0.1; done')
    await expect(page.getByRole('log')).toContainText('GET /probe')
  })

  await test.step('a link opens a private port', async () => {
    await openTab(page, 'Services')
    await page.getByLabel('Port', { exact: true }).fill('8000')
    await press(page, 'Show address')
    await press(page, 'Make a link')
    const visitor = await page.context().browser()?.newPage()
    await visitor?.goto((await page.getByRole('link', { name: /glovebox_link/ }).getAttribute('href')) ?? '')
    expect(await visitor?.title()).toBe('Directory listing for /')
    await visitor?.close()
    await press(page, 'Make public')
    await submit(page, 'Make public')
    await expect(page.getByRole('table', { name: 'Public ports' })).toContainText(`8000-${id}`)
    await expectAccessible(page)

    await openTab(page, 'Processes')
    await page.getByRole('button', { name: /Actions for process/ }).click()
    await page.getByRole('menuitem', { name: 'Stop' }).click()
    await submit(page, 'Stop')
    await expect(rowWith(page, 'http.server')).toContainText('Ended by SIGTERM')
  })

  await test.step('a blocked connection becomes a rule, which the policy shows', async () => {
    const host = `packages.example.com:${upstream.port}`
    expect(await run(`curl -s http://${host}/`)).toContain('does not allow')
    await openTab(page, 'Network')
    await expect(rowWith(page, host)).toContainText('No rule allows it')
    await expectAccessible(page)
    await press(page, `Allow ${host}`)
    await submit(page, 'Add rule')
    expect(await run(`curl -s http://${host}/`)).toBe('hello')
    await expect(rowWith(page, host)).toHaveText([/^Allowed/, /^Blocked.*Now allowed$/])

    await openTab(page, 'Policy')
    await press(page, 'Edit policy')
    await expect(page.getByLabel('Allowed hosts')).toHaveValue(host)
    await page.getByLabel('Denied commands').fill('shutdown')
    await page.getByLabel('Denied hosts').fill('example.com:notaport')
    await press(page, 'Save policy')
    await expect(page.getByRole('dialog')).toContainText('network.deny[0]')
    await page.getByLabel('Denied hosts').fill('')
    await submit(page, 'Save policy')
    await expect(run('shutdown')).rejects.toThrow('policy_denied')
    expect(await tenant.api.get(`${sandbox}/policy`)).toMatchObject({ network: { allow: [host] } })
  })

  await test.step('charts', async () => {
    await openTab(page, 'Overview')
    await expect(page.getByRole('tabpanel')).toContainText(/Memory[\d.]+ MiB of/)
    await expectAccessible(page)
  })

  await test.step('snapshot, rollback, fork, pause and resume', async () => {
    await press(page, 'Snapshot')
    await page.getByRole('dialog').getByLabel('Name').fill('before')
    await submit(page, 'Take snapshot')
    await run('rm work/kept')
    await openTab(page, 'Snapshots')
    await press(page, 'Roll back')
    await submit(page, 'Roll back')
    expect(await run('ls work/kept')).toBe('work/kept\n')

    await press(page, 'Fork')
    await submit(page, 'Fork')
    const tree = page.getByRole('group', { name: 'Family tree' })
    await expect(tree.getByRole('link')).toHaveText([new RegExp(id.slice(0, 12)), /before/, /Running/])
    await expectAccessible(page)

    await press(page, 'Pause')
    await openTab(page, 'Files')
    await expect(page.getByText('The sandbox is paused')).toBeVisible()
    await press(page, 'Resume')
    await expect(rowWith(page, 'work')).toBeVisible()

    await page.getByRole('link', { name: 'Snapshots' }).click()
    await page.getByRole('link', { name: 'before' }).click()
    await expect(tree.locator('[aria-current]')).toContainText('before')
    await press(page, 'Delete')
    await submit(page, 'Delete')
    await expect(page.getByText('No snapshots')).toBeVisible()
  })
})
