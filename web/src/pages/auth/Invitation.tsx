import { useState, type ReactNode } from 'react'
import { useLocation } from 'wouter'
import { useLocationProperty } from 'wouter/use-browser-location'
import { adoptSession, api, ok, useAction, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { Button, Field, Form, Input, LinkButton } from '@/ui'
import { AuthFrame } from './AuthFrame'
import { NewPassword } from './NewPassword'
import { SignInForm } from './SignIn'
import { SingleSignOn } from './SingleSignOn'

/** The secret is in the fragment, which a browser sends to no server. */
export function invitationLink(secret = ''): string {
  return `${location.origin}${import.meta.env.BASE_URL}sign-up#${new URLSearchParams({ invitation: secret })}`
}

export function Invitation({ me }: { me: Schema<'Me'> | null }): ReactNode {
  const invitation = new URLSearchParams(useLocationProperty(() => location.hash).slice(1)).get('invitation')
  const [, navigate] = useLocation()
  const enter = (joined: Schema<'Me'>): void => {
    adoptSession(joined)
    navigate('/', { replace: true })
  }
  if (!invitation) {
    return (
      <AuthFrame
        title="You need an invitation"
        description="Ask an owner of the tenant for a link, and open all of it."
      >
        <LinkButton href="/">Go to the dashboard</LinkButton>
      </AuthFrame>
    )
  }
  if (me?.session) return <Accept invitation={invitation} session={me.session} onJoined={enter} />
  return <SignUp invitation={invitation} onJoined={enter} />
}

interface JoinProps {
  invitation: string
  onJoined: (me: Schema<'Me'>) => void
}

function SignUp({ invitation, onJoined }: JoinProps): ReactNode {
  const [hasAccount, setHasAccount] = useState(false)
  const { values, bind } = useFields({ name: '', password: '' })
  const signUp = async (): Promise<void> => {
    const body = { invitation, password: values.password, name: values.name.trim() || undefined }
    onJoined(await ok(api.POST('/v1/sign-up', { body })))
  }
  return (
    <AuthFrame
      title="You are invited"
      description={
        hasAccount
          ? 'Sign in under the address that was invited.'
          : 'Choose a password for the address that was invited.'
      }
      footnote={
        <button type="button" className="link-button" onClick={() => setHasAccount(!hasAccount)}>
          {hasAccount ? 'I need a new account' : 'I already have an account'}
        </button>
      }
    >
      {hasAccount ? (
        <SignInForm />
      ) : (
        <Form
          onSubmit={signUp}
          footer={(busy) => (
            <Button type="submit" variant="primary" busy={busy}>
              Create account
            </Button>
          )}
        >
          <Field label="Your name">
            <Input autoComplete="name" autoFocus maxLength={128} {...bind('name')} />
          </Field>
          <NewPassword label="Password" {...bind('password')} />
        </Form>
      )}
      <SingleSignOn returnTo={hasAccount ? location.pathname + location.hash : import.meta.env.BASE_URL} />
    </AuthFrame>
  )
}

function Accept({ invitation, session, onJoined }: JoinProps & { session: NonNullable<Schema<'Session'>> }): ReactNode {
  const signOut = useAction(() => api.DELETE('/v1/session'), { onSuccess: () => adoptSession(null) })
  const accept = async (): Promise<void> => {
    const me = await ok(api.POST('/v1/me/memberships', { body: { invitation } }))
    adoptSession(me)
    const known = session.memberships.map((membership) => membership.tenant)
    const tenant = me.session?.memberships.find((membership) => !known.includes(membership.tenant))?.tenant
    onJoined(tenant ? await ok(api.PUT('/v1/session/tenant', { body: { tenant } })) : me)
  }
  return (
    <AuthFrame
      title="You are invited"
      description={`You are signed in as ${session.user.email}. The invitation must be for that address.`}
      footnote={
        <button type="button" className="link-button" onClick={() => signOut.mutate()}>
          Use another account
        </button>
      }
    >
      <Form
        onSubmit={accept}
        footer={(busy) => (
          <Button type="submit" variant="primary" busy={busy}>
            Accept invitation
          </Button>
        )}
      />
    </AuthFrame>
  )
}
