import { useSyncExternalStore } from 'react'

function watchVisibility(changed: () => void): () => void {
  document.addEventListener('visibilitychange', changed)
  return () => document.removeEventListener('visibilitychange', changed)
}

/** Whether this browser tab is in view. */
export function useVisible(): boolean {
  return useSyncExternalStore(watchVisibility, () => !document.hidden)
}
