import { readFile } from 'node:fs/promises'
import { choose, click, downloadedText, hold, openTab, row, submit, toasts } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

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
    await click(page, 'Refresh')
    const archive = await downloadedText(page, () => choose(page, 'Actions for work', 'Download as tar'))
    expect(archive.slice(257, 262)).toBe('ustar')
    expect(archive.includes('<script>alert(1)</script>')).toBe(true)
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
    await expect(row(page, 'os-release')).toBeVisible()
    await page.goBack()

    const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, index) => index % 251))
    const upload = (name: string) =>
      page.locator('input[type=file]').setInputFiles({ name, mimeType: 'text/plain', buffer: bytes })
    await upload('page.html')
    await click(page, 'Cancel')
    await upload('a&b 5%25.bin')
    const download = page.waitForEvent('download')
    await choose(page, 'Actions for a&b 5%25.bin', 'Download')
    expect(bytes.equals(await readFile(await (await download).path()))).toBe(true)
    await choose(page, 'Actions for a&b 5%25.bin', 'Rename')
    await page.getByRole('dialog').getByLabel('Name').fill('kept')
    await submit(page, 'Rename')
    await choose(page, 'Actions for huge.log', 'Delete')
    await submit(page, 'Delete')
    expect(await run('cd work; cat page.html; wc -c kept; ls huge.log')).toBe('<script>alert(1)</script>70000 kept\n')

    const late = await hold(page, /\/files\?path=.*late\.bin$/, () => upload('late.bin'))
    await openTab(page, 'Overview')
    await expect(page.getByRole('table', { name: 'Files' })).toBeHidden()
    await late.fulfill({ status: 409, json: { detail: 'the disk is full' } })
    await expect(toasts(page)).toContainText('The upload stopped at late.bin. The disk is full.')
    await toasts(page).locator('.tone-danger').getByRole('button').click()
  })

  await test.step('processes', async () => {
    await openTab(page, 'Processes')
    await page
      .getByLabel('Command')
      .fill(String.raw`printf '\033[1m<b>serving</b>\n'; cd work; exec python3 -m http.server 8000 --bind 127.0.0.1`)
    // The first stream ends as it does when its gateway stops.
    const error = { status: 503, code: 'unavailable', detail: 'the gateway is stopping' }
    await page.route('**/output', (route) => route.fulfill({ body: `${JSON.stringify({ type: 'error', error })}\n` }), {
      times: 1,
    })
    await click(page, 'Run')
    await expect(page.getByRole('log')).toContainText('<b>serving</b>')
    await run('until curl -s 127.0.0.1:8000/probe; do sleep 0.1; done')
    await expect(page.getByRole('log')).toContainText('GET /probe')
  })

  await test.step('a link opens a private port', async () => {
    await openTab(page, 'Services')
    await page.getByLabel('Port', { exact: true }).fill('8000')
    await click(page, 'Show address')
    // The session lasts 12 hours.
    const times = page.getByLabel('The link works for').getByRole('option')
    await expect(times).toHaveText(['15 minutes', '1 hour', '4 hours'])
    await click(page, 'Make a link')
    const visitor = await page.context().browser()?.newPage()
    await visitor?.goto((await page.getByRole('link', { name: /glovebox_link/ }).getAttribute('href')) ?? '')
    expect(await visitor?.title()).toBe('Directory listing for /')
    await click(page, 'Make public')
    await submit(page, 'Make public')
    await expect(page.getByRole('table', { name: 'Public ports' })).toContainText(`8000-${id}`)
    await expectAccessible(page)
    await click(page, 'Make private')
    await submit(page, 'Make private')
    await expect(page.getByText('No port is public')).toBeVisible()
    expect((await visitor?.reload())?.status()).toBe(200)
    await click(page, 'Revoke')
    await submit(page, 'Revoke')
    await expect(page.getByRole('link', { name: /glovebox_link/ })).toBeHidden()
    await expect.poll(async () => (await visitor?.reload())?.status()).toBe(401)
    await visitor?.close()

    await tenant.api.put(`${sandbox}/ports/0/share`)
    await page.reload()
    await expect(row(page, 'Every port')).toContainText('Each at its own address')
    await click(page, 'Make private: every port')
    await submit(page, 'Make private')
    expect(await tenant.api.get(`${sandbox}/ports`)).toMatchObject({ items: [] })

    await page.clock.setFixedTime(Date.now() + (12 * 60 - 10) * 60_000)
    await page.reload()
    await expect(times).toHaveText(['this session'])
    await click(page, 'Make a link')
    await expect(page.getByRole('link', { name: /glovebox_link/ })).toBeVisible()
    await page.clock.setSystemTime(Date.now())

    await openTab(page, 'Processes')
    await page.getByRole('button', { name: /Actions for process/ }).click()
    await page.getByRole('menuitem', { name: 'Stop' }).click()
    await submit(page, 'Stop')
    await expect(row(page, 'http.server')).toContainText('Ended by SIGTERM')
  })

  await test.step('a blocked connection becomes a rule, which the policy shows', async () => {
    const host = `packages.example.com:${upstream.port}`
    expect(await run(`curl -s http://${host}/`)).toContain('does not allow')
    await openTab(page, 'Network')
    await expect(row(page, host)).toContainText('No rule allows it')
    await expectAccessible(page)
    await click(page, `Allow ${host}`)
    await submit(page, 'Add rule')
    expect(await run(`curl -s http://${host}/`)).toBe('hello')
    await expect(row(page, host)).toHaveText([/^Allowed/, /^Blocked.*Now allowed$/])

    const [seen] = (await tenant.api.get<Schema<'ConnectionList'>>(`${sandbox}/connections`)).items
    const items = Array.from({ length: 1000 }, (_, index) => ({ ...seen, decision: 'asked', port: index + 1 }))
    await page.route('**/connections?limit=1000', (route) => route.fulfill({ json: { items } }))
    await page.goto(`/app/sandboxes/${id}?tab=network&decision=blocked`)
    await expect(page.getByText('Only the 1,000 most recent rows')).toBeVisible()
    await page.unroute('**/connections?limit=1000')

    const headers = [{ host: 'api.example.com', set: { 'X-Team': 'search' } }]
    await tenant.api.patch(sandbox, { network: { allow: [host], headers } })
    await page.goto(`/app/sandboxes/${id}?tab=policy`)
    await expect(page.getByRole('tabpanel')).toContainText(/api.example.com: X-Team/i)
    await click(page, 'Edit policy')
    await expect(page.getByLabel('Allowed hosts')).toHaveValue(host)
    await page.getByLabel('Denied commands').fill('shutdown')
    await page.getByLabel('Denied hosts').fill('example.com:notaport')
    await click(page, 'Save policy')
    await expect(page.getByRole('dialog')).toContainText('network.deny[0]')
    await page.getByLabel('Denied hosts').fill('example.com')
    await submit(page, 'Save policy')
    await expect(run('shutdown')).rejects.toThrow('policy_denied')
    expect(await tenant.api.get(`${sandbox}/policy`)).toMatchObject({
      network: { allow: [host], deny: ['example.com'], headers },
    })
  })

  await test.step('lifetime, and labels that the agent changes meanwhile', async () => {
    await choose(page, 'More actions', 'Change lifetime')
    await page.getByLabel('Time from now').selectOption('4 hours')
    await submit(page, 'Save')
    await tenant.api.patch(sandbox, { labels: { step: '1', stale: 'yes' } })
    await expect(page.getByText('stale=yes')).toBeVisible()
    await choose(page, 'More actions', 'Edit labels')
    await page.getByRole('textbox', { name: 'Labels' }).fill('step=1\nquery = a=b')
    await tenant.api.patch(sandbox, { labels: { step: '2', stale: 'yes', branch: 'fix' } })
    await submit(page, 'Save')
    const { labels, timeout_seconds } = await tenant.api.get<Schema<'Sandbox'>>(sandbox)
    expect([labels, timeout_seconds]).toEqual([{ step: '2', branch: 'fix', query: 'a=b' }, 14_400])
  })

  await test.step('charts', async () => {
    await openTab(page, 'Overview')
    await expect(page.getByRole('tabpanel')).toContainText(/Memory[\d.]+ MiB of/)
    await expectAccessible(page)
  })

  await test.step('no tab is wider than a phone', async () => {
    await page.setViewportSize({ width: 360, height: 740 })
    for (const name of await page.getByRole('tab').allTextContents()) {
      await openTab(page, name)
      await expect(page.getByRole('tabpanel').getByRole('status', { name: 'Loading' })).toHaveCount(0)
      expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(360)
    }
    await page.setViewportSize({ width: 1280, height: 800 })
  })

  await test.step('snapshot, rollback, fork, pause and resume', async () => {
    await click(page, 'Snapshot')
    await page.getByRole('dialog').getByLabel('Name').fill('before')
    await submit(page, 'Take snapshot')
    await run('rm work/kept')
    await openTab(page, 'Snapshots')
    await click(page, 'Roll back')
    await submit(page, 'Roll back')
    expect(await run('ls work/kept')).toBe('work/kept\n')

    await click(page, 'Fork')
    await submit(page, 'Fork')
    const tree = page.getByRole('group', { name: 'Family tree' })
    await expect(tree.getByRole('link')).toHaveText([new RegExp(id.slice(0, 12)), /before/, /Running/])
    await expectAccessible(page)

    await click(page, 'Pause')
    await openTab(page, 'Files')
    await expect(page.getByText('The sandbox is paused')).toBeVisible()
    await click(page, 'Resume')
    await expect(row(page, 'work')).toBeVisible()

    await page.getByRole('link', { name: 'Snapshots' }).click()
    await page.getByRole('link', { name: 'before' }).click()
    await expect(tree.locator('[aria-current]')).toContainText('before')
    await click(page, 'Start a sandbox')
    await submit(page, 'Create sandbox')
    await expect(page).toHaveURL(/\/sandboxes\/\w+$/)
    expect(await tenant.api.run(page.url().split('/').at(-1) ?? '', 'ls work/kept')).toBe('work/kept\n')
    await page.goBack()
    await click(page, 'Delete')
    await submit(page, 'Delete')
    await expect(page.getByText('No snapshots')).toBeVisible()
  })
})
