import type { ReactNode } from 'react'
import { api, useMe } from '@/api'
import { useFields } from '@/lib/fields'
import { capitalize } from '@/lib/format'
import { TenantStateBadge } from '@/pages/admin/TenantStateBadge'
import { NewPassword } from '@/pages/auth/NewPassword'
import { useChooseTenant } from '@/shell/useChooseTenant'
import { Button, Card, Details, Empty, Field, Form, Input, Page, Table, Time } from '@/ui'
import { signInMethods } from './signInMethods'

export function Account(): ReactNode {
  const { session, tenant, expires_at } = useMe()
  const choose = useChooseTenant('/')
  if (!session) return null
  const { user, memberships } = session
  return (
    <Page title="Your account">
      <div className="grid-2">
        <Card title="Profile">
          <Details
            items={[
              ['Email', user.email],
              ['Name', user.name || null],
              ['Sign-in', signInMethods(user)],
              ['Platform admin', user.admin ? 'Yes' : 'No'],
              ['Session ends', <Time value={expires_at} absolute />],
            ]}
          />
        </Card>
        <Card title="Password" description={user.has_password ? 'Changing it ends your other sessions.' : undefined}>
          {user.has_password ? (
            <ChangePassword />
          ) : (
            <p className="muted">You have no password. A platform admin can set one under Users.</p>
          )}
        </Card>
      </div>
      <Card title="Your tenants" flush>
        <Table
          label="Your tenants"
          rows={memberships}
          rowKey={(membership) => membership.tenant}
          empty={<Empty title="You are in no tenant">An owner can invite you to theirs.</Empty>}
          columns={[
            { header: 'Tenant', cell: ({ name }) => <strong className="wrap">{name}</strong> },
            { header: 'Role', cell: ({ role }) => capitalize(role) },
            { header: 'State', cell: ({ state }) => <TenantStateBadge state={state} /> },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (membership) =>
                membership.tenant === tenant?.id ? (
                  <span className="muted">Current</span>
                ) : (
                  <Button
                    size="sm"
                    disabled={membership.state !== 'active'}
                    onClick={() => choose.mutate(membership.tenant)}
                  >
                    Switch
                  </Button>
                ),
            },
          ]}
        />
      </Card>
    </Page>
  )
}

function ChangePassword(): ReactNode {
  const blank = { current_password: '', new_password: '' }
  const { values, set, bind } = useFields(blank)
  return (
    <Form
      success="Password changed"
      onSubmit={async () => {
        await api.PUT('/v1/me/password', { body: values })
        set(blank)
      }}
      footer={(busy) => (
        <Button type="submit" busy={busy}>
          Change password
        </Button>
      )}
    >
      <Field label="Current password">
        <Input type="password" autoComplete="current-password" required {...bind('current_password')} />
      </Field>
      <NewPassword label="New password" {...bind('new_password')} />
    </Form>
  )
}
