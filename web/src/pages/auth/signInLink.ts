import { adoptSession, api, ok } from '@/api'
import { createStore } from '@/lib/store'

export const linkStatus = createStore<'none' | 'pending' | Error>('none')

/** Signs in with the one-time secret in the address's fragment, if there is one, and takes it out of the history. */
export function redeemLink(): void {
  const secret = new URLSearchParams(location.hash.slice(1)).get('link')
  if (!secret) return
  history.replaceState(null, '', location.pathname)
  linkStatus.set('pending')
  ok(api.POST('/v1/sign-in/link', { body: { secret } })).then((me) => {
    adoptSession(me)
    linkStatus.set('none')
  }, linkStatus.set)
}
