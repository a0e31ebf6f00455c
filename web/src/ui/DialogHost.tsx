import { Fragment, useEffect, type ReactNode } from 'react'
import { useLocation } from 'wouter'
import { createStore, useStore } from '@/lib/store'

const shown = createStore<{ id: number; dialog: ReactNode } | null>(null)
let lastId = 0

/** Shows a dialog in the place of any that this opened before, until it closes or the page changes. */
export function openDialog(render: (close: () => void) => ReactNode): void {
  const id = ++lastId
  const close = (): void => {
    if (shown.get()?.id === id) shown.set(null)
  }
  shown.set({ id, dialog: render(close) })
}

export function DialogHost(): ReactNode {
  const current = useStore(shown)
  const [path] = useLocation()
  useEffect(() => () => shown.set(null), [path])
  return current && <Fragment key={current.id}>{current.dialog}</Fragment>
}
