import './shell.css'

import { useEffect, type ReactNode } from 'react'
import { Route, Switch } from 'wouter'
import { MeContext, useSession } from '@/api'
import { useStore } from '@/lib/store'
import { Invitation } from '@/pages/auth/Invitation'
import { SignIn } from '@/pages/auth/SignIn'
import { linkStatus } from '@/pages/auth/signInLink'
import { ErrorState, Loading, toast, Toasts } from '@/ui'
import { Shell } from './Shell'

export function App(): ReactNode {
  const { data: me, error, refetch } = useSession()
  const link = useStore(linkStatus)
  useEffect(() => {
    if (!me || !(link instanceof Error)) return
    toast(`That link did not work, so you are still signed in as ${me.session?.user.email}.`, 'danger')
    linkStatus.set('none')
  }, [me, link])
  if (link === 'pending' || me === undefined)
    return <main>{error ? <ErrorState error={error} retry={refetch} /> : <Loading rows={0} />}</main>
  return (
    <>
      <Switch>
        <Route path="/sign-up">
          <Invitation me={me} />
        </Route>
        <Route>
          {/* Whatever the address, so that a shared link opens its page after signing in. */}
          {me ? (
            <MeContext value={me}>
              <Shell key={me.session?.csrf_token} />
            </MeContext>
          ) : (
            <SignIn />
          )}
        </Route>
      </Switch>
      <Toasts />
    </>
  )
}
