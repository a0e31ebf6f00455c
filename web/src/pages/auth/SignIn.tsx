import { useState, type ReactNode } from 'react'
import { adoptSession, api, ok, useApi } from '@/api'
import { Button, Field, Form, Input, LinkButton } from '@/ui'
import { AuthFrame } from './AuthFrame'

export function SignIn(): ReactNode {
  return (
    <AuthFrame title="Sign in" footnote="Forgot your password? A platform admin can set a new one.">
      <SignInForm />
    </AuthFrame>
  )
}

export function SignInForm(): ReactNode {
  const methods = useApi('/v1/sign-in').data
  const [email, setEmail] = useState('')
  const [password, setPassword] = useState('')
  return (
    <>
      {methods?.password !== false && (
        <Form
          onSubmit={async () => adoptSession(await ok(api.POST('/v1/sign-in', { body: { email, password } })))}
          footer={(busy) => (
            <Button type="submit" variant="primary" busy={busy}>
              Sign in
            </Button>
          )}
        >
          <Field label="Email">
            <Input
              type="email"
              autoComplete="username"
              autoFocus
              required
              value={email}
              onChange={(event) => setEmail(event.target.value)}
            />
          </Field>
          <Field label="Password">
            <Input
              type="password"
              autoComplete="current-password"
              required
              value={password}
              onChange={(event) => setPassword(event.target.value)}
            />
          </Field>
        </Form>
      )}
      {methods?.oidc && (
        <LinkButton external href="/v1/sign-in/oidc">
          Continue with single sign-on
        </LinkButton>
      )}
    </>
  )
}
