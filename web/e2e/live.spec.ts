import { click, goTo, openTab, setHidden } from './controls'
import { expect, test } from './rig'

test('coming back to a sandbox that has paused does not wake it', async ({ owner: page, tenant }) => {
  const { id } = await tenant.createSandbox({ on_timeout: 'pause', auto_resume: true })
  const sandbox = `/v1/sandboxes/${id}`
  const inside: string[] = []
  const note = (url: string) => /\/v1\/sandboxes\/\w+\/(files|processes|terminals)/.test(url) && inside.push(url)
  page.on('request', (request) => note(request.url()))
  page.on('websocket', (socket) => note(socket.url()))
  const pauseWhileAway = async (comeBack: () => Promise<unknown>) => {
    await tenant.api.post(`${sandbox}/pause`, {})
    await comeBack()
    await expect(page.getByText('The sandbox is paused')).toBeVisible()
    expect(inside).toEqual([])
    expect(await tenant.api.get(sandbox)).toMatchObject({ state: 'paused' })
    await click(page, 'Resume')
  }

  await test.step('a process’s output, which otherwise goes on where it was', async () => {
    await page.goto(`/app/sandboxes/${id}?tab=processes`)
    await page.getByLabel('Command').fill('echo first; until [ -e go ]; do sleep 0.1; done; echo second; sleep 600')
    await click(page, 'Run')
    await expect(page.getByRole('log')).toContainText('first')
    await page.getByLabel('Command').fill('half typed')
    await setHidden(page, true)
    await tenant.api.run(id, 'touch go')
    await setHidden(page, false)
    await expect(page.getByRole('log')).toHaveText(/^first\s*second\s*$/)
    await expect(page.getByLabel('Command')).toHaveValue('half typed')

    await setHidden(page, true)
    inside.length = 0
    await pauseWhileAway(() => setHidden(page, false))
    await expect(page.getByRole('log')).toContainText('second')
  })

  await test.step('a terminal, which stays connected while hidden', async () => {
    await openTab(page, 'Terminal')
    await click(page, 'New terminal')
    await expect(page.getByText('Connected', { exact: true })).toBeVisible()
    inside.length = 0
    await setHidden(page, true)
    await pauseWhileAway(async () => {
      await expect(page.getByText(/The sandbox is paus|Disconnected/)).toBeVisible()
      await setHidden(page, false)
    })
    await expect(page.getByText('Connected', { exact: true })).toBeVisible()
  })

  await test.step('files, by the Back button', async () => {
    await openTab(page, 'Files')
    const file = page.getByRole('link', { name: 'go', exact: true })
    await expect(file).toBeVisible()
    await goTo(page, 'Sandboxes')
    await expect(page.getByRole('table', { name: 'Sandboxes' })).toBeVisible()
    inside.length = 0
    await pauseWhileAway(() => page.goBack())
    await expect(file).toBeVisible()
  })
})

test('a live view says when it is out of date, and recovers', async ({ owner: page, tenant, faults }) => {
  faults.allow(/status of 50[03]/)
  const { id } = await tenant.createSandbox()
  const inbox = page.getByRole('link', { name: /^Approvals/ })
  const during = async (url: RegExp, status: number, sign: string) => {
    await page.route(url, (route) => route.fulfill({ status, json: {} }))
    // Showing the page again reopens its streams and repeats its reads.
    await setHidden(page, true)
    await setHidden(page, false)
    await expect(page.getByRole('main').getByText(sign)).toBeVisible()
    if (url.source.includes('approvals')) await expect(inbox).toContainText('? pending')
    await page.unroute(url)
    await expect(page.getByRole('main').getByText(sign)).toBeHidden()
  }

  await page.goto(`/app/sandboxes/${id}?tab=timeline`)
  await expect(page.getByRole('list', { name: 'Timeline' })).toBeVisible()
  await during(/\/sandboxes\/follow/, 503, 'Reconnecting')
  await during(new RegExp(`/v1/sandboxes/${id}$`), 500, 'may be out of date')
  await during(/\/audit-events/, 500, 'may be out of date')

  await inbox.click()
  await expect(page.getByText('Nothing is waiting')).toBeVisible()
  await during(/\/approvals\/follow/, 503, 'Reconnecting')
  await during(/\/approvals\?state=pending/, 500, 'Reconnecting')
  await expect(inbox).toHaveText('Approvals')
})
