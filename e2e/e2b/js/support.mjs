import assert from 'node:assert/strict'
import { setTimeout } from 'node:timers/promises'

import { Sandbox } from 'e2b'

for (const name of ['E2B_API_URL', 'E2B_SANDBOX_URL', 'E2B_VOLUME_API_URL', 'E2B_API_KEY']) {
  assert.ok(process.env[name], `${name} is not set, so E2B's packages would call E2B's own service`)
}

const patienceMs = 120_000

/**
 * Polls until check gives something true, and returns that.
 * @template T
 * @param {() => Promise<T> | T} check
 * @returns {Promise<T>}
 */
export async function until(check) {
  const deadline = Date.now() + patienceMs
  for (;;) {
    const result = await check()
    if (result) return result
    assert.ok(Date.now() < deadline, 'the condition was never met')
    await setTimeout(100)
  }
}

/**
 * Makes a sandbox that is killed at the test's end.
 * @param {import('node:test').TestContext} t
 * @param {import('e2b').SandboxOpts} [options]
 * @returns {Promise<Sandbox>}
 */
export async function create(t, options) {
  const sandbox = await Sandbox.create(options)
  t.after(() => sandbox.kill())
  return sandbox
}
