import './shell.css'

import type { ReactNode } from 'react'
import { Route, Switch } from 'wouter'
import { MeContext, useSession } from '@/api'
import { SignIn } from '@/pages/auth/SignIn'
import { ErrorState, Loading, Toasts } from '@/ui'
import { Shell } from './Shell'

export function App(): ReactNode {
  const { data: me, error, refetch } = useSession()
  if (me === undefined)
    return <main>{error ? <ErrorState error={error} retry={refetch} /> : <Loading rows={0} />}</main>
  return (
    <>
      <Switch>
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
