import assert from 'node:assert/strict'
import { test } from 'node:test'

import { AuthenticationError, Sandbox, SandboxError, SandboxNotFoundError, Secret, SecretNotFoundError } from 'e2b'

import { create } from './support.mjs'

test('a sandbox is listed, paused, resumed, forked and killed', async (t) => {
  const metadata = { 'a b': 'c&d+%41', 'k=v': 'é\0' }
  const sandbox = await create(t, { metadata, timeoutMs: 600_000, network: { allowOut: ['api.example.com'], denyOut: ['0.0.0.0/0'] } })
  const id = sandbox.sandboxId
  const info = await sandbox.getInfo()
  assert.deepEqual([info.state, info.name, info.metadata], ['running', 'base', metadata])
  assert.deepEqual(info.network.allowOut, ['api.example.com'])
  assert.deepEqual(info.lifecycle.onTimeout, 'kill')

  assert.equal(await sandbox.pause(), true)
  assert.equal(await sandbox.pause(), false)
  const listed = await Sandbox.list({ query: { metadata, state: ['paused'] } }).nextItems()
  assert.deepEqual(listed.map((each) => each.sandboxId), [id])
  await Sandbox.connect(id)
  await sandbox.setTimeout(100_000)
  await sandbox.updateNetwork({})
  assert.equal((await sandbox.getInfo()).network.allowOut, undefined)
  assert.ok(Array.isArray(await sandbox.getMetrics()))

  const [child] = await sandbox.fork()
  assert.deepEqual((await child.getInfo()).metadata, metadata)
  assert.equal(await child.kill(), true)
  assert.equal(await child.kill(), false)
  for (const call of [Sandbox.getInfo, Sandbox.connect, Sandbox.pause, Sandbox.getMetrics, Sandbox.createSnapshot, Sandbox.fork]) {
    await assert.rejects(call.call(Sandbox, child.sandboxId), SandboxNotFoundError)
  }
})

test('refusals have the classes that the package documents', async () => {
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${'0'.repeat(40)}` }), AuthenticationError)
  await assert.rejects(Sandbox.create('nothing'), (error) => error instanceof SandboxError && /template 'nothing' not found/.test(error.message))
  await assert.rejects(Sandbox.create({ network: { egressProxy: { address: 'proxy.example.com:1080' } } }), /does not support egressProxy/)
  assert.equal(await Sandbox.deleteSnapshot('team/nothing:default'), false)
})

test('a secret is made, changed and destroyed', async () => {
  const made = await Secret.create('JS-token', 'the first value', { metadata: { team: 'a' } })
  assert.deepEqual([made.name, made.version, made.metadata], ['js-token', 1, { team: 'a' }])
  assert.equal((await Secret.update('js-token', 'the second value')).version, 2)
  assert.equal(await Secret.destroy(made.secretId), true)
  await assert.rejects(Secret.getInfo('js-token'), SecretNotFoundError)
})
