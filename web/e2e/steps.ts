import type { Locator, Page } from '@playwright/test'

export function openTab(page: Page, name: string): Promise<void> {
  return page.getByRole('tab', { name }).click()
}

export function click(within: Page | Locator, button: string): Promise<void> {
  return within.getByRole('button', { name: button, exact: true }).click()
}

/** A headless browser's tabs are never hidden, so the page is only told that it is. */
export function setHidden(page: Page, hidden: boolean): Promise<void> {
  return page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true })
    document.dispatchEvent(new Event('visibilitychange'))
  }, hidden)
}
