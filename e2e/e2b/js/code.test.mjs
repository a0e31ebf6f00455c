import assert from 'node:assert/strict'
import { test } from 'node:test'

import { NotFoundError, Sandbox, TimeoutError } from '@e2b/code-interpreter'

import './support.mjs'

test('the code interpreter', async (t) => {
  const sandbox = await Sandbox.create()
  t.after(() => sandbox.kill())

  const printed = await sandbox.runCode("x = 'é😀' * 100_000; print(x); len(x)")
  assert.ok(printed.logs.stdout.join('') === 'é😀'.repeat(100_000) + '\n')
  assert.equal(printed.text, '200000')
  await assert.rejects(sandbox.runCode('import time; time.sleep(1000)', { timeoutMs: 500 }), TimeoutError)
  assert.equal((await sandbox.runCode('x.nothing')).error.name, 'AttributeError')

  const drawn = await sandbox.runCode("import pandas; frame = pandas.DataFrame({'n': [3, 4]}); frame.plot.bar(title='N'); frame")
  const [frame, figure] = drawn.results
  assert.deepEqual([frame.isMainResult, frame.data], [true, { n: [3, 4] }])
  assert.deepEqual([figure.chart.type, figure.chart.title, figure.chart.elements[1]], ['bar', 'N', { label: '1', group: 'n', value: 4 }])

  const context = await sandbox.createCodeContext({ language: 'js', cwd: '/tmp' })
  const shown = await sandbox.runCode('({ at: process.cwd(), once: process.env.ONCE })', { context, envs: { ONCE: 'b' } })
  assert.deepEqual(shown.results[0].json, { at: '/tmp', once: 'b' })
  await sandbox.removeCodeContext(context)
  await assert.rejects(sandbox.runCode('1', { context }), NotFoundError)
})
