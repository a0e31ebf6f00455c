import { Api, type Schema, type Tenant } from '../rig'

const project = {
  'invoice.py':
    'def total(lines, tax):\n    return round(sum(price * count for price, count in lines) * (1 + tax), 2)\n',
  'test_invoice.py': `import unittest
from invoice import total

class Totals(unittest.TestCase):
    def test_empty(self): self.assertEqual(total([], 0.2), 0)
    def test_several_lines(self): self.assertEqual(total([(5, 2), (1.5, 4)], 0), 16)
    def test_tax(self): self.assertEqual(total([(10, 1)], 0.2), 12)
    def test_half_a_cent(self): self.assertEqual(total([(2.675, 1)], 0), 2.68)
`,
  'README.md': '# Billing\n\nRun `python3 -m unittest -v`.\n',
}

/** Has agents do a day's work in a tenant. It returns the sandbox that has the most to show. */
export async function seed(tenant: Tenant, upstreamPort: number): Promise<string> {
  const { api } = tenant
  await api.post('/v1/secrets', { name: 'GIT_TOKEN', value: 'not-a-real-token', hosts: ['git.example.com'] })
  await api.post('/v1/profiles', { name: 'packages', policy: { network: { allow: ['packages.example.com'] } } })
  await api.post('/v1/keys', { name: 'nightly reports', scopes: ['usage:read', 'audit:read'] })
  await api.post('/v1/builds?wait=true', {
    template: 'fixtures',
    dockerfile: 'FROM scratch\nCOPY <<EOF /rates.csv\ntax,0.2\nEOF\n',
  })
  const coder = new Api((await api.post<{ key: string }>('/v1/keys', { name: 'coding agent' })).key)
  const create = (labels: Record<string, string>, request: Schema<'CreateSandboxRequest'> = {}) =>
    coder.post('/v1/sandboxes', { runtime: 'gvisor', timeout_seconds: 3600, labels, ...request })

  const { id } = await create(
    { task: 'fix-rounding', repo: 'billing' },
    { profiles: ['packages'], commands: { ask: ['git push'] } },
  )
  const sandbox = `/v1/sandboxes/${id}`
  for (const [name, text] of Object.entries(project)) await coder.upload(id, `billing/${name}`, text)
  await coder.run(
    id,
    'cd billing && git init -q && git add . && git -c user.name=agent -c user.email=agent@example.com commit -qm Start',
  )
  for (const host of ['packages', 'packages', 'telemetry'])
    await coder.run(id, `curl -s http://${host}.example.com:${upstreamPort}/`)
  const snapshot = await coder.post(`${sandbox}/snapshots`, { name: 'tests fail' })
  for (const attempt of ['decimal', 'integer-cents'])
    await coder.post(`${sandbox}/forks`, { labels: { task: 'fix-rounding', attempt } })
  await create({ task: 'bisect', repo: 'billing' }, { snapshot: snapshot.id })
  await coder.post(`/v1/sandboxes/${(await create({ task: 'weekly-report' })).id}/pause`)

  const terminal = await coder.post(`${sandbox}/terminals`, { cwd: 'billing', cols: 110, rows: 28 })
  await coder.post(`${sandbox}/processes/${terminal.id}/stdin`, { data: 'python3 -m unittest -v\n' })
  await coder.post(`${sandbox}/processes`, { command: 'python3 -m http.server 8000', cwd: 'billing' })
  await coder.post(`${sandbox}/approvals`, {
    host: 'rates.example.com:443',
    reason: 'The tests need this year’s tax rates.',
  })
  await coder.post(`${sandbox}/approvals`, {
    command: 'git push origin fix-rounding',
    reason: 'The fix is ready for review.',
  })
  return id
}
