import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { createContext, use, useCallback } from 'react'
import { api, ApiError, ok, setCsrfToken, type Schema, type Scope } from './client'
import { queryClient, sessionKey } from './queries'

type Me = Schema<'Me'>

export const MeContext = createContext<Me | null>(null)

/** The token changes with the session and its tenant, and what was read under the old one must not show again. */
function enter(me: Me | null): Me | null {
  const token = me?.session?.csrf_token ?? ''
  if (token !== (queryClient.getQueryData<Me | null>(sessionKey)?.session?.csrf_token ?? '')) {
    queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== sessionKey[0] })
  }
  setCsrfToken(token)
  return me
}

// Tabs share the cookie, so one must not go on showing a tenant that another has left.
const otherTabs = new BroadcastChannel('glovebox.session.v1')
otherTabs.onmessage = () => void queryClient.invalidateQueries({ queryKey: sessionKey })

/** Takes the answer of a request that began or changed the session, or null after one that ended it. */
export function adoptSession(me: Me | null): void {
  void queryClient.cancelQueries({ queryKey: sessionKey })
  queryClient.setQueryData(sessionKey, enter(me))
  otherTabs.postMessage(null)
}

/** Who is signed in, or null for nobody. */
export function useSession(): UseQueryResult<Me | null> {
  return useQuery({
    queryKey: sessionKey,
    refetchOnMount: false,
    retryOnMount: false,
    queryFn: async ({ signal }) => {
      try {
        return enter(await ok(api.GET('/v1/me', { signal })))
      } catch (error) {
        if (error instanceof ApiError && error.status === 401) return enter(null)
        throw error
      }
    },
  })
}

export function useMe(): Me {
  const me = use(MeContext)
  if (!me) throw new Error('useMe is for pages inside the shell')
  return me
}

export function useCan(): (scope: Scope) => boolean {
  const { scopes } = useMe()
  return useCallback((scope) => scopes.includes(scope), [scopes])
}
