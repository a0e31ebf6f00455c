import { expect, test } from '@playwright/test'
import { ancestry, asText, inQuery, join } from '../src/pages/files/paths'
import { keptLines, LogText } from '../src/pages/logs/logText'
import { changedParts, hostAndPort, networkRule, parseLines, secretUse } from '../src/pages/policy/rules'
import { Backlog, mostBacklogBytes, mostLagMs } from '../src/pages/sandboxes/terminal/backlog'
import { layOut } from '../src/pages/snapshots/layout'

test('rules are read from lines as people paste them', () => {
  expect(parseLines('\ufeffa.example.com:443\r\n\r\n  b.example.com  GET /v1/* HEAD\r\n', networkRule)).toEqual([
    'a.example.com:443',
    { host: 'b.example.com', methods: ['GET', 'HEAD'], paths: ['/v1/*'] },
  ])
  expect(parseLines('TOKEN\nGH = TOKEN', secretUse)).toEqual(['TOKEN', { env: 'GH', name: 'TOKEN' }])
  expect(hostAndPort('2001:db8::1', 443)).toBe('[2001:db8::1]:443')
})

test('a rule that was not edited stays as it was', () => {
  const rule = { host: 'example.com', paths: ['/a b'] }
  expect(parseLines(`${networkRule.format(rule)}\nexample.org`, networkRule, [rule])).toEqual([rule, 'example.org'])
})

test('a change to a policy names only the parts that differ, and empties those that were removed', () => {
  const before = { profiles: ['default'], network: { allow: ['example.com'] }, secrets: ['TOKEN'] }
  expect(changedParts(before, { ...before, secrets: undefined })).toEqual({ secrets: [] })
})

test('a path keeps its bytes', () => {
  expect(inQuery(join('/a b/', '100%25 +&é'))).toBe('%2Fa%20b%2F100%2525%20%2B%26%C3%A9')
  expect(asText(join('/', '100%25'))).toBe('/100%25')
  expect(asText('/caf%E9')).toBeUndefined()
  expect(ancestry('/home//user/')).toEqual(['/home', '/home/user'])
})

test('a log drops escapes, even split ones, and shows a progress bar once', () => {
  const log = new LogText()
  for (const part of ['\x1b[3', '1mred\x1b[0m\r', '\n1%\r50%', '\r100%\n\x1b]0;title\x07last'])
    log.append('output', part)
  expect(log.lines().map(({ text }) => text)).toEqual(['red', '100%', 'last'])
})

test('a log stays bounded', () => {
  const log = new LogText()
  log.append('output', 'x\n'.repeat(50_000) + 'y'.repeat(1_000_000))
  expect(log.lines()).toHaveLength(keptLines)
  expect(Math.max(...log.lines().map(({ text }) => text.length))).toBe(2000)
})

test('a flood of output loses its middle, and never its end', async () => {
  const shown: (string | number | undefined)[] = []
  const backlog = new Backlog((output, done) => {
    shown.push(output.at(0))
    setImmediate(done)
  }, '…')
  const pieces = Array.from({ length: 20 }, (_, index) => new Uint8Array(mostBacklogBytes / 2).fill(index))
  await Promise.all(pieces.map((piece) => backlog.write(piece)))
  expect(shown).toEqual([0, '…', 17, 18, 19])
})

test('a flood of slow escapes is fed in small pieces, and only for so long', async () => {
  const shown: string[] = []
  let now = 0
  const backlog = new Backlog(
    (output, done) => {
      shown.push(typeof output === 'string' ? output : new TextDecoder().decode(output))
      now += mostLagMs / 10
      setImmediate(done)
    },
    '…',
    () => now,
  )
  const scroll = '\x1b[1000S'
  await backlog.write(new TextEncoder().encode(`${scroll.repeat(100_000)}prompt`))
  expect(shown.slice(0, 12)).toEqual([...Array<string>(11).fill(scroll.repeat(8)), '…'])
  expect(shown.slice(12).join('')).toBe(`${scroll.repeat(200)}prompt`.slice(-1024))
})

test('a tree puts each child right of its parent, and no two members in one place', () => {
  let seed = 7
  const random = (below: number): number => (seed = (seed * 48_271) % 2_147_483_647) % below
  const nodes = Array.from({ length: 1000 }, (_, index) => ({
    id: String(index),
    parent: index % 400 === 0 ? 'left out' : String(random(index)),
    created_at: new Date(index * 1000).toISOString(),
  }))
  const placed = layOut(nodes)
  expect(new Set(placed.map(({ column, row }) => `${column} ${row}`)).size).toBe(1000)
  expect(placed.filter(({ parent }) => !parent).map(({ node }) => node.id)).toEqual(['0', '400', '800'])
  const misplaced = placed.filter(
    ({ node, parent, column, row }) =>
      parent && (parent.node.id !== node.parent || column !== parent.column + 1 || row < parent.row),
  )
  expect(misplaced).toEqual([])
})
