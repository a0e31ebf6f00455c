import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'

export function setting(name: string): string {
  const value = process.env[name]
  if (!value) throw new Error(`${name} is not set: docs/dashboard.md says how to run these against a stack`)
  return value
}

export function chromiumPath(): string {
  const folders = (process.env.PATH ?? '').split(delimiter)
  const candidates = ['chromium-headless-shell', 'chromium', 'chromium-browser'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  )
  const found = process.env.GLOVEBOX_TEST_CHROMIUM ?? candidates.find((path) => existsSync(path))
  if (!found) throw new Error('chromium is not on the PATH: install it, or name it in GLOVEBOX_TEST_CHROMIUM')
  return found
}

export const chromiumFlags = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  // Nothing leaves this machine, whatever a page or the browser itself asks for.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost',
]
