import { defineConfig } from '@playwright/test'
import { chromiumFlags, chromiumPath, setting } from './e2e/rig/settings'

export default defineConfig({
  testDir: 'e2e',
  outputDir: process.env.GLOVEBOX_TEST_OUTPUT ?? 'test-results',
  forbidOnly: process.env.GLOVEBOX_TEST_OUTPUT !== undefined,
  reporter: 'list',
  workers: 1,
  // These are long because only a failing test ever waits them out.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    baseURL: setting('GLOVEBOX_URL'),
    actionTimeout: 60_000,
    viewport: { width: 1280, height: 800 },
    reducedMotion: 'reduce',
    screenshot: 'only-on-failure',
    launchOptions: { executablePath: chromiumPath(), args: chromiumFlags },
  },
})
