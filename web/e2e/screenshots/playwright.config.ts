import { defineConfig } from '@playwright/test'
import tests from '../../playwright.config'

export default defineConfig(tests, {
  testDir: '.',
  testMatch: 'tour.ts',
  outputDir: '../../test-results',
  timeout: 900_000,
})
