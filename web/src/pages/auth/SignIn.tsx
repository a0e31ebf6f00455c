import type { ReactNode } from 'react'
import { adoptSession, api, ok } from '@/api'
import { useFields } from '@/lib/fields'
import { useStore } from '@/lib/store'
import { Button, ErrorNotice, Field, Form, Input } from '@/ui'
import { AuthFrame } from './AuthFrame'
import { linkStatus } from './signInLink'
import { SingleSignOn } from './SingleSignOn'

export function SignIn(): ReactNode {
  const link = useStore(linkStatus)
  return (
    <AuthFrame title="Sign in" footnote="Forgot your password? A platform admin can set a new one.">
      {link instanceof Error && <ErrorNotice title="That link did not work" error={link} />}
      <SignInForm />
      <SingleSignOn />
    </AuthFrame>
  )
}

export function SignInForm(): ReactNode {
  const { values, bind } = useFields({ email: '', password: '' })
  return (
    <Form
      onSubmit={async () => {
        linkStatus.set('none')
        adoptSession(await ok(api.POST('/v1/sign-in', { body: values })))
      }}
      footer={(busy) => (
        <Button type="submit" variant="primary" busy={busy}>
          Sign in
        </Button>
      )}
    >
      <Field label="Email">
        <Input type="email" autoComplete="username" autoFocus required {...bind('email')} />
      </Field>
      <Field label="Password">
        <Input type="password" autoComplete="current-password" required {...bind('password')} />
      </Field>
    </Form>
  )
}
