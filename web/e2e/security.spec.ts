import type { Page } from '@playwright/test'
import { createLink, expect, test, type Schema } from './rig'
import { setting } from './rig/settings'
import { startUpstream } from './rig/upstream'

const origin = setting('GLOVEBOX_URL')

test('a sign-in link works once, and leaves its secret nowhere', async ({ tenant, page, context }) => {
  const { url, secret } = await createLink((await tenant.addMember('owner')).id)
  const asked: string[] = []
  page.on('request', (request) => asked.push(request.url().split('#')[0] + JSON.stringify(request.headers())))
  await page.goto(url)
  await expect(page.getByRole('link', { name: 'Sandboxes' })).toBeVisible()
  expect(await context.cookies()).toMatchObject([{ name: 'glovebox_session', httpOnly: true, sameSite: 'Strict' }])
  const readable = await page.evaluate(() =>
    JSON.stringify([location.href, document.cookie, localStorage, sessionStorage]),
  )
  expect(readable + asked.join()).not.toContain(secret)
  expect(readable).not.toContain('gbs_')

  await context.clearCookies()
  await page.goto(url)
  await expect(page.getByText('has been used')).toBeVisible()
  expect(await context.cookies()).toEqual([])
})

test('the page runs no script and loads nothing but its own', async ({ page, faults, upstream }) => {
  await page.goto('/')
  await expect(page.getByRole('heading', { name: 'Sign in' })).toBeVisible()
  const blocked = await page.evaluate(async (elsewhere) => {
    const seen = new Set<string>()
    const all = new Promise<void>((resolve) =>
      addEventListener('securitypolicyviolation', (event) => {
        if (seen.add(`${event.effectiveDirective} ${event.blockedURI.replace(/:.*/, '')}`).size === 7) resolve()
      }),
    )
    document.body.append(Object.assign(document.createElement('script'), { textContent: 'document.title = "ran"' }))
    document.body.append(Object.assign(document.createElement('script'), { src: `${elsewhere}/a.js` }))
    document.body.insertAdjacentHTML(
      'beforeend',
      `<img src="${elsewhere}/a.png" onerror="document.title = 'ran'"><style>* { color: red }</style>`,
    )
    setTimeout('document.title = "ran"')
    await fetch(elsewhere).catch(() => undefined)
    await all
    return [...seen].sort()
  }, upstream.url)
  expect(blocked).toEqual([
    'connect-src http',
    'img-src http',
    'script-src eval',
    'script-src-attr inline',
    'script-src-elem http',
    'script-src-elem inline',
    'style-src-elem inline',
  ])
  expect(await page.title()).not.toBe('ran')
  expect(upstream.received).toEqual([])

  // This also shows that the rig would fail any other test for these.
  await page.goto('about:blank')
  expect(faults.take()).toEqual(expect.arrayContaining([expect.stringContaining('CSP violation: script-src eval')]))
  faults.allow(/./)
})

const echoServer = `require('http').createServer((request, response) => {
  response.setHeader('Content-Type', 'text/html')
  response.end('cookie: ' + (request.headers.cookie ?? 'none'))
}).listen(8000)`

const markup = `<img src=x data-injected onerror=alert(1)>"'</script>`

test('what a sandbox says stays text, and what it serves cannot use the session', async ({
  owner: page,
  tenant,
  context,
  faults,
}) => {
  const { id } = await tenant.createSandbox({ labels: { name: `label ${markup}` } })
  const { api } = tenant
  const sandbox = `/v1/sandboxes/${id}`
  const file = `/home/user/page.html`
  await api.upload(id, file, `contents ${markup}`)
  await api.upload(id, `/home/user/name ${markup.replace('/', '')}`, '')
  const terminal = await api.post(`${sandbox}/terminals`, { argv: ['sh', '-c', 'echo "screen $0"; exec cat', markup] })
  const logger = await api.post(`${sandbox}/processes`, { command: `echo "log $TEXT"`, env: { TEXT: markup } })
  await api.post(`${sandbox}/snapshots`, { name: `snapshot ${markup}`, memory: false })
  await api.post(`${sandbox}/approvals`, { host: 'api.example.com', reason: `reason ${markup}` })

  const expectNoSession = async (stranger: Page): Promise<void> => {
    const socket = await stranger.evaluate(
      async ({ url, terminal }) => {
        await fetch(`${url}/pause`, { method: 'POST', mode: 'no-cors', credentials: 'include' }).catch(() => undefined)
        const socket = new WebSocket(`${url.replace('http', 'ws')}/terminals/${terminal}`)
        return new Promise((resolve) => {
          socket.onopen = () => resolve('opened')
          socket.onerror = () => resolve('refused')
        })
      },
      { url: origin + sandbox, terminal: terminal.id },
    )
    expect(socket).toBe('refused')
    expect(await api.get(sandbox)).toMatchObject({ state: 'running' })
  }

  await test.step('names, labels, logs and file contents', async () => {
    await page.goto('/app/sandboxes')
    for (const [path, shown] of [
      ['/sandboxes', `label ${markup}`],
      [`/sandboxes/${id}?tab=files&path=/home/user`, `name ${markup.replace('/', '')}`],
      [`/sandboxes/${id}?tab=files&path=/home/user&file=page.html`, `contents ${markup}`],
      [`/sandboxes/${id}?tab=processes&process=${logger.id}`, `log ${markup}`],
      [`/sandboxes/${id}?tab=terminal&terminal=${terminal.id}`, `screen ${markup}`],
      [`/sandboxes/${id}?tab=timeline`, 'data-injected'],
      ['/snapshots', `snapshot ${markup}`],
      ['/approvals', `reason ${markup}`],
    ] as const) {
      // A full load of each would only repeat the start of the app.
      await page.evaluate((to) => history.pushState(null, '', to), `/app${path}`)
      await expect(page.getByRole('main'), path).toContainText(shown)
      await expect(page.locator('[data-injected]'), path).toHaveCount(0)
    }
  })

  await test.step('a file is saved, never shown', async () => {
    const download = page.waitForEvent('download')
    await page.evaluate((url) => location.assign(url), `${sandbox}/files?path=${file}`)
    expect(await (await download).failure()).toBeNull()
    expect(page.url()).toBe(`${origin}/app/approvals`)
  })

  await test.step('a change needs the CSRF token', async () => {
    const status = await page.evaluate(async (url) => (await fetch(url, { method: 'DELETE' })).status, sandbox)
    expect(status).toBe(403)
  })

  await test.step('a service gets no cookie, and its page no session', async () => {
    await api.upload(id, '/home/user/echo.js', echoServer)
    await api.post(`${sandbox}/processes`, { argv: ['node', '/home/user/echo.js'] })
    await api.run(id, 'until curl -s 127.0.0.1:8000; do sleep 0.1; done')
    const { url } = await api.put<Schema<'Port'>>(`${sandbox}/ports/8000/share`)
    faults.allow(new RegExp(`8000-${id}|WebSocket connection`))
    const service = await context.newPage()
    const sent = await (await service.goto(url ?? ''))?.request().allHeaders()
    expect(sent).not.toHaveProperty('cookie')
    await expect(service.locator('body')).toHaveText('cookie: none')
    await expectNoSession(service)
  })

  await test.step('nor has a page on another port of this host, which the browser does send the cookie for', async () => {
    const neighbour = await startUpstream(new URL(origin).hostname)
    faults.allow(new RegExp(`:${neighbour.port}`))
    const other = await context.newPage()
    await other.goto(neighbour.url)
    await expectNoSession(other)
    const refused = `/v1/audit-events?sandbox=${id}&outcome=refused`
    expect((await api.get<Schema<'AuditEventList'>>(refused)).items).toMatchObject(
      ['terminal.attach', 'sandbox.pause', 'sandbox.delete'].map((action) => ({ action, code: 'forbidden' })),
    )
    neighbour.close()
  })
})
