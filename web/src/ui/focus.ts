import type { KeyboardEvent } from 'react'

/** Moves the focus among the buttons of the handler's element by arrow, Home or End, and returns where it went. */
export function moveFocus(event: KeyboardEvent<HTMLElement>, back: string, forward: string): HTMLElement | undefined {
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>('button:enabled')]
  const current = buttons.indexOf(document.activeElement as HTMLElement)
  const index = { [back]: current - 1, [forward]: (current + 1) % buttons.length, Home: 0, End: -1 }[event.key]
  if (index === undefined) return undefined
  event.preventDefault()
  const next = buttons.at(index)
  next?.focus()
  return next
}
