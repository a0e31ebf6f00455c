import { choose, click, openTab, submit } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

test('a person watches an agent’s terminal, takes control, hands it back, and opens their own', async ({
  owner: page,
  tenant,
}) => {
  const { id } = await tenant.createSandbox()
  const sandbox = `/v1/sandboxes/${id}`
  const terminal = await tenant.api.post<Schema<'Process'>>(`${sandbox}/terminals`, { cols: 90, rows: 20 })
  const agentTypes = (line: string) =>
    tenant.api.post(`${sandbox}/processes/${terminal.id}/stdin`, { data: `${line}\n` })
  const sent: string[] = []
  page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => sent.push(payload.toString())))
  const screen = page.getByRole('group', { name: 'Terminal screen' })
  const type = async (line: string) => {
    await page.keyboard.insertText(line)
    await page.keyboard.press('Enter')
  }

  await test.step('a watcher sees live output, and neither keys nor queries send anything', async () => {
    await page.addInitScript(() => {
      window.WebSocket = class extends WebSocket {
        constructor(url: string | URL) {
          super(url)
          addEventListener('cut', () => this.close())
        }
      }
    })
    await page.goto(`/app/sandboxes/${id}?tab=terminal`)
    await expect(page.getByText('Watching live')).toBeVisible()
    await agentTypes(
      String.raw`printf '\e[6n\e[c\e]11;?\a\e]52;c;aGk=\a\e]8;;https://example.com\alink\e]8;;\a \e[38;2;255;200;0mgold%s\e[0m\n' $((6*7))`,
    )
    await expect(screen.getByText('gold42')).toHaveCSS('color', 'rgb(255, 200, 0)')
    await expect(screen.locator('[class*=xterm-underline]')).toHaveCount(0)
    await screen.click()
    await page.keyboard.press('x')
    await page.keyboard.press('Tab')
    await expect(page.getByLabel('Screen reader mode')).toBeFocused()
    await expectAccessible(page)
    expect(sent).toEqual([])
  })

  await test.step('escapes that ask for billions of repeats do not freeze the page', async () => {
    await agentTypes(String.raw`printf 'x\e[2147483647%s' b I L M S T Z; printf '\n=\e[3b thawed%s\n' $((3*3))`)
    await expect(screen).toContainText('==== thawed9')
  })

  await test.step('after a broken connection, output is neither missed nor repeated', async () => {
    await page.evaluate(() => dispatchEvent(new Event('cut')))
    await agentTypes('echo missed$((2+3))')
    await expect(screen).toContainText('missed5')
    await expect(screen.getByText('gold42')).toHaveCount(1)
  })

  await test.step('in control, the person types and the agent is refused', async () => {
    await click(page, 'Take control')
    await expect(page.getByText('Connected', { exact: true })).toBeVisible()
    await expect(agentTypes('echo agent')).rejects.toThrow('taken_over')
    await expect(tenant.api.post(`${sandbox}/exec`, { command: 'true' })).rejects.toThrow('taken_over')

    // After a reload, the old queries are replayed to a screen that can type.
    await page.reload()
    await expect(page.getByText('Connected', { exact: true })).toBeVisible()
    await type('echo person$((1+1)) $(stty size)')
    await expect(screen).toContainText('person2 20 90')
    expect(sent.join('')).toBe('echo person$((1+1)) $(stty size)\r')
  })

  await test.step('after the hand-back the agent goes on, and all of it is in the timeline', async () => {
    await click(page, 'Hand back')
    await expect(page.getByText('Watching live')).toBeVisible()
    await agentTypes('echo agent$((1+2))')
    await expect(screen).toContainText('agent3')
    await openTab(page, 'Timeline')
    const timeline = page.getByRole('list', { name: 'Timeline' })
    for (const text of ['takeover.take', 'takeover.hand_back', 'terminal.watch', 'taken_over'])
      await expect(timeline).toContainText(text)
    await timeline.getByText('command.exec').click()
    await expect(page.getByRole('dialog')).toContainText('Refused')
    await page.keyboard.press('Escape')
    for (const [kind, action] of [
      ['Processes', 'process.stdin'],
      ['Terminals', 'terminal.create'],
    ] as const) {
      await page.getByRole('radio', { name: kind }).check()
      await expect(timeline).not.toContainText('takeover.take')
      await expect(timeline).toContainText(action)
    }
    await page.getByRole('radio', { name: 'Code' }).check()
    await expect(page.getByText('No such events')).toBeVisible()
    await page.getByRole('radio', { name: 'All' }).check()
    await expect(timeline).toContainText('takeover.take')
    await expectAccessible(page)
  })

  await test.step('one’s own terminal needs no takeover, fits the window, and can be left by keyboard', async () => {
    await openTab(page, 'Terminal')
    // Until the list has the new terminal, choosing it would show another.
    await expect(page.getByText('Watching live')).toBeVisible()
    let release = () => {}
    const released = new Promise<void>((resolve) => (release = resolve))
    await page.route('**/processes?*', (route) => released.then(() => route.continue()))
    await click(page, 'New terminal')
    await page.waitForFunction(() => Object.keys(sessionStorage).some((key) => key.includes('terminals')))
    await expect(page.getByRole('button', { name: 'New terminal' })).toBeDisabled()
    expect(page.url()).not.toContain('terminal=')
    release()
    await expect(page.getByText('Connected', { exact: true })).toBeVisible()
    await type('[ $(stty size | cut -d" " -f2) -gt 90 ] && echo wide$((2+2))')
    await expect(screen).toContainText('wide4')
    await type('yes flood')
    await expect(screen).toContainText('floodflood')
    await page.keyboard.press('Control+c')
    await type('echo calm$((3+3))')
    await expect(screen).toContainText('calm6')
    await page.keyboard.press('Tab')
    await expect(screen.getByRole('textbox')).toBeFocused()
    await page.keyboard.press('Control+.')
    await page.keyboard.press('Tab')
    await expect(page.getByLabel('Screen reader mode')).toBeFocused()
    await click(page, 'Close terminal')
    await submit(page, 'Close terminal')
    await expect(page.getByText('Ended by SIGKILL')).toBeVisible()
  })

  await test.step('control can be taken with no terminal in view', async () => {
    await openTab(page, 'Overview')
    await choose(page, 'More actions', 'Take control')
    await expect(page.getByText('You have control.')).toBeVisible()
    await click(page, 'Hand back')
    await expect(page.getByText('You have control.')).toBeHidden()
  })

  await test.step('a viewer can only watch', async () => {
    await tenant.signIn(page, 'viewer')
    await page.goto(`/app/sandboxes/${id}?tab=terminal&terminal=${terminal.id}`)
    await expect(screen).toContainText('agent3')
    await expect(page.getByRole('button', { name: /Take control|New terminal|Pause/ })).toHaveCount(0)
  })

  await test.step('a flood of slow escapes does not hold up what follows', async () => {
    await agentTypes(String.raw`printf '\e[1000S%.0s' $(seq 100000); echo drained$((4*4))`)
    await expect(screen).toContainText('drained16')
  })
})
