import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { defineConfig, type Plugin } from 'vite'

// The browser's Host header is passed on, so the gateway takes the development server's pages for its own.
const gateway = { target: process.env.GLOVEBOX_URL ?? 'http://127.0.0.1:8080', ws: true }

// Vite's own list of licences has only what scripts import.
const fontLicenses: Plugin = {
  name: 'font-licenses',
  generateBundle() {
    for (const font of ['inter', 'jetbrains-mono']) {
      const source = readFileSync(new URL(`node_modules/@fontsource-variable/${font}/LICENSE`, import.meta.url))
      this.emitFile({ type: 'asset', fileName: `license-${font}.txt`, source })
    }
  },
}

export default defineConfig({
  plugins: [fontLicenses],
  base: '/app/',
  resolve: { alias: { '@': fileURLToPath(new URL('src', import.meta.url)) } },
  server: { proxy: { '/v1': gateway, '/openapi.json': gateway } },
  build: {
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: 'licenses.txt' },
    rolldownOptions: {
      // Libraries mark their files "use client", which means nothing without server components.
      onLog: (level, log, report) => (log.code === 'MODULE_LEVEL_DIRECTIVE' ? undefined : report(level, log)),
    },
  },
})
