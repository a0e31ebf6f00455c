import { expect, test } from '@playwright/test'
import { formatBytes, formatDuration, formatMillis, sentence } from '../src/lib/format'
import { logTicks, timeAxis, valueTicks } from '../src/ui/scale'

test('figures are written in their nearest unit', () => {
  expect([0, 1023, 1536, 5 * 1024 ** 3].map(formatBytes)).toEqual(['0 B', '1,023 B', '1.5 KiB', '5 GiB'])
  expect([0, 59.6, 3605, 5400, 90_061].map(formatDuration)).toEqual(['0s', '1m', '1h', '1h 30m', '1d 1h'])
  expect([0.25, 33.4, 1250, 100_000].map(formatMillis)).toEqual(['0.3 ms', '33 ms', '1.3 s', '1m 40s'])
  expect(['no such key', 'memory_mib is too low.'].map(sentence)).toEqual(['No such key.', 'memory_mib is too low.'])
})

test("a chart's axes have round ticks that cover its data", () => {
  expect(valueTicks(0, { binary: false, whole: true })).toEqual([0, 1])
  expect(valueTicks(130, { binary: false, whole: true })).toEqual([0, 50, 100, 150])
  expect(valueTicks(3000, { binary: true, whole: true })).toEqual([0, 1024, 2048, 3072])
  expect(logTicks([0, 33, 12_700])).toEqual([10, 100, 1000, 10_000, 100_000])
  expect(logTicks([])).toEqual([10, 100, 1000])

  const at = (time: string): number => Date.parse(`2025-03-01T${time}Z`)
  expect(timeAxis([at('10:07'), at('11:06')], 5).ticks).toEqual(['10:15', '10:30', '10:45', '11:00'].map(at))
  expect(timeAxis([at('00:00')], 5).ticks).toEqual([at('00:00')])
  expect(timeAxis([], 5).ticks).toEqual([])
})
