import type { BrowserContext } from '@playwright/test'
import { setting } from './settings'

/** Chromium logs every 4xx answer as an error, though a page may well expect one from the API. */
const refusal = /^Failed to load resource: the server responded with a status of 4\d\d/

/** What went wrong in a test's browsers. Any that is left at its end fails it. */
export class Faults {
  private found: string[] = []
  private readonly allowed: RegExp[] = []

  /** Lets through the faults that a test causes on purpose. */
  allow(pattern: RegExp): void {
    this.allowed.push(pattern)
  }

  /** Returns the faults so far, and forgets them. */
  take(): string[] {
    const taken = this.found.filter((fault) => !this.allowed.some((pattern) => pattern.test(fault)))
    this.found = []
    return taken
  }

  async watch(context: BrowserContext): Promise<void> {
    const own = new URL(setting('GLOVEBOX_URL')).host
    const checkOrigin = (address: string): void => {
      const url = new URL(address)
      if (/^(http|ws)s?:$/.test(url.protocol) && url.host !== own) this.found.push(`another origin: ${address}`)
    }
    context.on('request', (request) => checkOrigin(request.url()))
    context.on('page', (page) => page.on('websocket', (socket) => checkOrigin(socket.url())))
    context.on('weberror', (failure) => this.found.push(`page error: ${failure.error().stack}`))
    context.on('console', (message) => {
      const { url } = message.location()
      if (message.type() === 'error' && !(refusal.test(message.text()) && url.includes('/v1/'))) {
        this.found.push(`console error: ${message.text()} (${url})`)
      }
    })
    await context.addInitScript(() =>
      addEventListener('securitypolicyviolation', (event) =>
        console.error(`CSP violation: ${event.effectiveDirective} ${event.blockedURI}`),
      ),
    )
  }
}
