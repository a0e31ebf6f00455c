import type { Locator, Page } from '@playwright/test'
import { expect } from './rig'

export async function openTab(page: Page, name: string): Promise<void> {
  await page.getByRole('tab', { name }).click()
}

export async function press(within: Page | Locator, name: string): Promise<void> {
  await within.getByRole('button', { name, exact: true }).click()
}

/** Presses a button of the open dialog, and waits for that to close. */
export async function submit(page: Page, name: string): Promise<void> {
  await press(page.getByRole('dialog'), name)
  await expect(page.getByRole('dialog')).toBeHidden()
}

export async function chooseFromMenu(page: Page, menu: string, item: string): Promise<void> {
  await press(page, menu)
  await page.getByRole('menuitem', { name: item, exact: true }).click()
}

export function rowWith(page: Page, text: string | RegExp): Locator {
  return page.getByRole('row').filter({ hasText: text })
}
