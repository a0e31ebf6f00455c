import type { Locator, Page, Route } from '@playwright/test'
import { expect } from './rig'

export function row(page: Page, text: string): Locator {
  return page.getByRole('row').filter({ hasText: text })
}

export async function choose(page: Page, menu: string | RegExp, item: string): Promise<void> {
  await page.getByRole('button', { name: menu }).click()
  await page.getByRole('menu').getByText(item, { exact: true }).click()
}

export function press(page: Page, button: string): Promise<void> {
  return click(page.getByRole('dialog'), button)
}

/** Presses a dialog's button, and waits until the dialog has done its work and closed. */
export async function submit(page: Page, button: string): Promise<void> {
  await press(page, button)
  await expect(page.getByRole('dialog')).toBeHidden()
}

/** Reads what a dialog shows only once, and closes it. */
export async function takeSecret(page: Page): Promise<string> {
  const secret = await page.getByRole('group', { name: 'Secret', exact: true }).innerText()
  await submit(page, 'Done')
  return secret
}

export async function downloadedText(page: Page, start: () => Promise<void>): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), start()])
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString()
}

export function goTo(page: Page, link: string): Promise<void> {
  return page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name: link }).click()
}

export function openTab(page: Page, name: string): Promise<void> {
  return page.getByRole('tab', { name }).click()
}

export function click(within: Page | Locator, button: string): Promise<void> {
  return within.getByRole('button', { name: button, exact: true }).click()
}

export function toasts(page: Page): Locator {
  return page.getByRole('region', { name: 'Notifications' })
}

/** Does what makes a toast. The page itself takes note of it, since it may be gone again between two looks from here. */
export async function expectToast(page: Page, text: string, start: () => Promise<void>): Promise<void> {
  const seen = await toasts(page).evaluateHandle((region) => {
    const texts: string[] = []
    new MutationObserver(() => texts.push(region.textContent)).observe(region, { childList: true, subtree: true })
    return texts
  })
  await start()
  await expect.poll(() => seen.evaluate((texts) => texts.join('\n'))).toContain(text)
}

/** Does what makes a request, and hands that over unanswered. */
export async function hold(page: Page, url: string | RegExp, start: () => Promise<void>): Promise<Route> {
  let arrive: (route: Route) => void
  const held = new Promise<Route>((resolve) => (arrive = resolve))
  await page.route(url, (route) => arrive(route), { times: 1 })
  await start()
  return held
}

/** A headless browser's tabs are never hidden, so the page is only told that it is. */
export function setHidden(page: Page, hidden: boolean): Promise<void> {
  return page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true })
    Object.defineProperty(document, 'visibilityState', { value: value ? 'hidden' : 'visible', configurable: true })
    document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))
  }, hidden)
}
