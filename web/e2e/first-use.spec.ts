import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { goTo } from './controls'
import { expect, expectAccessible, test, type Schema } from './rig'

const checkout = resolve(import.meta.dirname, '../..')
const greeting = 'Hello from Linux\n'

async function callTool(settings: string, name: string, parameters: object): Promise<Record<string, unknown>> {
  const { url, headers } = JSON.parse(settings).mcpServers.glovebox
  const response = await fetch(url, {
    method: 'POST',
    headers: { ...headers, 'Content-Type': 'application/json', Accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: parameters } }),
  })
  const answer = await response.text()
  return JSON.parse(answer.slice(answer.indexOf('{'))).result.structuredContent
}

test('the snippets of an empty account work as they are shown', async ({ owner: page, tenant }, { outputDir }) => {
  await page.goto('/')
  await page.getByRole('button', { name: 'Create a key' }).click()
  await expect(page.getByText('Your key is filled in below')).toBeVisible()
  await expectAccessible(page)
  const environment = await page.getByRole('group', { name: 'Environment' }).innerText()
  const snippet = async (client: string): Promise<string> => {
    await page.getByRole('tab', { name: client }).click()
    return page.getByRole('group', { name: `${client} snippet` }).innerText()
  }
  const [curl, python, go, mcp] = [
    await snippet('curl'),
    await snippet('Python'),
    await snippet('Go'),
    await snippet('MCP'),
  ]

  mkdirSync(outputDir, { recursive: true })
  writeFileSync(`${outputDir}/main.go`, go)
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GLOVEBOX_'))
  const env = { ...Object.fromEntries(inherited), PYTHONPATH: 'sdk/python/src' }
  const run = async (script: string, argument = ''): Promise<string> =>
    (await promisify(execFile)('bash', ['-euc', `${environment}\n${script}`, 'bash', argument], { cwd: checkout, env }))
      .stdout

  expect(await run(curl)).toBe(greeting)
  await expect(page.getByRole('heading', { name: 'Start your first sandbox' })).toBeHidden()
  expect(await run('.tools/python/sdk/bin/python -Bc "$1"', python)).toBe(greeting)
  expect(await run('go run "$1"', `${outputDir}/main.go`)).toBe(greeting)
  const { id } = await callTool(mcp, 'create_sandbox', {})
  expect(await callTool(mcp, 'run_command', { sandbox: id, command: 'echo Hello from $(uname)' })).toMatchObject({
    stdout: greeting,
  })
  expect((await tenant.api.get<Schema<'SandboxList'>>('/v1/sandboxes')).items).toHaveLength(4)

  await goTo(page, 'Usage and quota')
  await expect(page.getByRole('meter', { name: 'Running sandboxes' })).toHaveAttribute(
    'aria-valuetext',
    '4 of no limit',
  )
  await expect(page.getByRole('group', { name: 'vCPU hours by day' })).toBeVisible()
})
