import assert from 'node:assert/strict'
import { after, before, describe, test } from 'node:test'

import {
  CommandExitError,
  FileNotFoundError,
  InvalidArgumentError,
  NotFoundError,
  Sandbox,
  SandboxNotRunningError,
  TimeoutError,
} from 'e2b'

import { until } from './support.mjs'

describe("a sandbox's daemon", () => {
  /** @type {Sandbox} */
  let sandbox
  before(async () => (sandbox = await Sandbox.create()))
  after(() => sandbox.kill())

  test('commands', async () => {
    const { commands } = sandbox
    const result = await commands.run('echo é $A $(whoami) $PWD; echo b >&2', { envs: { A: 'a' }, user: 'root', cwd: '/tmp' })
    assert.deepEqual([result.stdout, result.stderr, result.exitCode], ['é a root /tmp\n', 'b\n', 0])
    await assert.rejects(commands.run('exit 3'), (error) => error instanceof CommandExitError && error.exitCode === 3)
    await assert.rejects(commands.run('true', { cwd: '/nowhere' }), InvalidArgumentError)
    await assert.rejects(commands.run('sleep 1000', { timeoutMs: 500 }), TimeoutError)
    await assert.rejects(commands.connect(999_999), NotFoundError)
    assert.equal(await commands.kill(999_999), false)
  })

  test('input, list and connect', async () => {
    const { commands } = sandbox
    const handle = await commands.run('cat', { background: true, stdin: true })
    await handle.disconnect()
    assert.deepEqual((await commands.list()).find(({ pid }) => pid === handle.pid)?.args, ['-l', '-c', 'cat'])
    const again = await commands.connect(handle.pid)
    await again.sendStdin('a')
    const input = commands.streamInput(handle.pid)
    await input.send('b')
    await until(() => again.stdout === 'ab')
    await input.close()
    await again.closeStdin()
    assert.equal((await again.wait()).stdout, 'ab')
    await assert.rejects(commands.streamInput(handle.pid).close(), NotFoundError)
  })

  test('a terminal', async () => {
    let shown = ''
    const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData: (data) => void (shown += Buffer.from(data)) })
    await sandbox.pty.resize(terminal.pid, { cols: 100, rows: 30 })
    await sandbox.pty.sendInput(terminal.pid, Buffer.from('stty size; exit\n'))
    await terminal.wait()
    assert.match(shown, /30 100/)
  })

  test('files', async () => {
    const { files } = sandbox
    const names = ['/tmp/js/a/1', '/tmp/js/b/"é" 2']
    const written = await files.write(names.map((path) => ({ path, data: path })), { metadata: { Kind: 'k' } })
    assert.deepEqual(written.map(({ path, metadata }) => [path, metadata]), names.map((path) => [path, { kind: 'k' }]))
    assert.equal(await files.read(names[1], { gzip: true }), names[1])
    await files.write('js', new Blob(['streamed']).stream(), { gzip: true })
    assert.equal(await new Response(await files.read('/home/user/js', { format: 'stream' })).text(), 'streamed')
    await files.write('js', '')
    assert.deepEqual(await files.read('js', { format: 'bytes' }), new Uint8Array())
    const listed = await files.list('/tmp/js', { depth: 2 })
    assert.deepEqual(listed.map(({ name, type }) => `${type} ${name}`), ['dir a', 'file 1', 'dir b', 'file "é" 2'])
    assert.deepEqual([listed[1].size, listed[1].modifiedTime instanceof Date], [11, true])
    assert.equal(await files.makeDir('/tmp/js'), false)
    assert.equal((await files.rename('/tmp/js/a', '/tmp/js/c')).type, 'dir')
    await files.remove('/tmp/js')
    assert.equal(await files.exists('/tmp/js'), false)
    await assert.rejects(files.read('/tmp/js'), FileNotFoundError)
    await assert.rejects(files.getInfo('/tmp/js'), FileNotFoundError)
  })

  test('signed URLs', async () => {
    const body = new FormData()
    body.append('file', 'signed')
    const uploaded = await fetch(await sandbox.uploadUrl('signed.txt', { useSignatureExpiration: 600 }), { method: 'POST', body })
    assert.deepEqual(await uploaded.json(), [{ name: 'signed.txt', type: 'file', path: '/home/user/signed.txt' }])
    assert.equal(await (await fetch(await sandbox.downloadUrl('signed.txt'))).text(), 'signed')
  })

  test('a watch, until the sandbox is killed', async () => {
    const seen = []
    const { promise: ended, resolve: onExit } = Promise.withResolvers()
    await sandbox.files.watchDir('/tmp', (event) => void seen.push(event), { recursive: true, includeEntry: true, onExit })
    await sandbox.files.write('/tmp/deep/file', 'x')
    const event = await until(() => seen.find(({ type }) => type === 'write'))
    assert.deepEqual([event.name, event.entry.size], ['deep/file', 1])
    await assert.rejects(sandbox.files.watchDir('/nowhere', () => {}), FileNotFoundError)

    await sandbox.kill()
    assert.ok((await ended) instanceof SandboxNotRunningError)
    assert.equal(await sandbox.isRunning(), false)
    await assert.rejects(sandbox.files.read('signed.txt'), SandboxNotRunningError)
  })
})
