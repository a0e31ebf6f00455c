import type { ReactNode } from 'react'
import { useApi } from '@/api'
import { Button } from '@/ui'

// The identity provider's round trip always ends at the root, so the page that was asked for is kept here.
const storageKey = 'glovebox.return-to.v1'
const base = import.meta.env.BASE_URL

function leaveForProvider(returnTo: string): void {
  try {
    sessionStorage.setItem(storageKey, returnTo)
  } catch {
    // Without storage, signing in ends at the first page.
  }
  location.assign('/v1/sign-in/oidc')
}

export function returnFromProvider(): void {
  try {
    const returnTo = sessionStorage.getItem(storageKey)
    sessionStorage.removeItem(storageKey)
    if (location.pathname === base && returnTo?.startsWith(base)) history.replaceState(null, '', returnTo)
  } catch {
    // Nothing was kept.
  }
}

/** Nothing, unless the installation has an identity provider. */
export function SingleSignOn({ returnTo }: { returnTo?: string }): ReactNode {
  if (!useApi('/v1/sign-in').data?.oidc) return null
  return (
    <Button onClick={() => leaveForProvider(returnTo ?? location.pathname + location.search)}>
      Continue with single sign-on
    </Button>
  )
}
