import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { BuildError, Sandbox, Template, Volume, VolumeNotFoundError, VolumePathNotFoundError } from 'e2b'

test('a template is built, tagged, started and deleted', async (t) => {
  const fileContextPath = await mkdtemp(join(tmpdir(), 'context-'))
  t.after(() => rm(fileContextPath, { recursive: true }))
  await writeFile(join(fileContextPath, 'note.txt'), 'copied')
  const name = `js-${randomUUID()}`
  const recipe = Template({ fileContextPath })
    .fromImage(process.env.GLOVEBOX_TEST_IMAGE)
    .copy('note.txt', '/home/user/', { forceUpload: true, resolveSymlinks: true, gzip: false })
  const built = await Template.build(recipe, name, { cpuCount: 1, memoryMB: 256 })
  assert.equal((await Template.assignTags(name, 'stable')).buildId, built.buildId)
  assert.equal((await Template.getBuildStatus(built)).status, 'ready')

  const sandbox = await Sandbox.create(`${name}:stable`)
  t.after(() => sandbox.kill())
  assert.equal(await sandbox.files.read('note.txt'), 'copied')
  const snapshot = await sandbox.createSnapshot()
  assert.deepEqual(await sandbox.listSnapshots().nextItems(), [snapshot])
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true)
  await assert.rejects(Template.build(Template().fromTemplate('nothing'), name), BuildError)
  assert.deepEqual([await Sandbox.deleteSnapshot(name), await Template.exists(name)], [true, false])
})

test('a volume holds files', async () => {
  const volume = await Volume.create(`js-${randomUUID()}`)
  await volume.makeDir('/a/b', { force: true })
  const written = await volume.writeFile('/a/b/note', new Blob(['streamed']).stream(), { mode: 0o600 })
  assert.deepEqual([written.type, written.size, written.mode], ['file', 8, 0o600])
  assert.equal(await volume.readFile('/a/b/note'), 'streamed')
  await volume.writeFile('/empty', '')
  assert.equal(await volume.readFile('/empty'), '')
  assert.equal((await volume.updateMetadata('/a', { uid: 5 })).uid, 5)
  assert.deepEqual((await volume.list('/a', { depth: 2 })).map((entry) => entry.name), ['b', 'note'])
  await volume.remove('/a')
  await assert.rejects(volume.readFile('/a/b/note'), VolumePathNotFoundError)
  assert.equal(await Volume.destroy(volume.volumeId), true)
  await assert.rejects(Volume.connect(volume.volumeId), VolumeNotFoundError)
})
