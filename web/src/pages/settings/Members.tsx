import { UserPlus } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, ok, useCan, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { capitalize } from '@/lib/format'
import { invitationLink } from '@/pages/auth/Invitation'
import { Button, Card, confirm, Field, FormDialog, Input, openDialog, Page, PagedTable, showSecret, Time } from '@/ui'
import { MemberTable, RoleField, type MemberActions, type Role } from './MemberTable'

const actions: MemberActions = {
  path: '/v1/members',
  setRole: (user, role) => api.PUT('/v1/members/{user}', { params: { path: { user } }, body: { role } }),
  remove: (user) => api.DELETE('/v1/members/{user}', { params: { path: { user } } }),
}

export function Members(): ReactNode {
  const canWrite = useCan()('members:write')
  const members = usePaged('/v1/members')
  const invitations = usePaged('/v1/invitations')
  const withdraw = ({ id, email }: Schema<'Invitation'>): unknown =>
    confirm({
      title: `Withdraw the invitation of ${email}?`,
      body: 'Its link stops working.',
      action: 'Withdraw',
      run: () => api.DELETE('/v1/invitations/{invitation}', { params: { path: { invitation: id } } }),
      invalidate: ['/v1/invitations'],
      success: 'Invitation withdrawn',
    })
  return (
    <Page
      title="Members"
      description="The people who can sign in to this tenant."
      actions={
        canWrite && (
          <Button variant="primary" icon={UserPlus} onClick={() => openDialog((close) => <Invite onClose={close} />)}>
            Invite
          </Button>
        )
      }
    >
      <MemberTable list={members} actions={canWrite ? actions : undefined} />
      {(invitations.items.length > 0 || invitations.error) && (
        <Card title="Open invitations" flush>
          <PagedTable
            label="Open invitations"
            list={invitations}
            rowKey={(invitation) => invitation.id}
            columns={[
              { header: 'Email', cell: ({ email }) => <span className="wrap">{email}</span> },
              { header: 'Role', cell: ({ role }) => capitalize(role) },
              { header: 'Expires', wide: true, cell: (invitation) => <Time value={invitation.expires_at} /> },
              canWrite && {
                header: 'Actions',
                hideHeader: true,
                align: 'end',
                cell: (invitation) => (
                  <Button size="sm" onClick={() => withdraw(invitation)}>
                    Withdraw
                  </Button>
                ),
              },
            ]}
          />
        </Card>
      )}
    </Page>
  )
}

function Invite({ onClose }: { onClose: () => void }): ReactNode {
  const { values, set, bind } = useFields({ email: '', role: 'member' as Role })
  const invite = async (): Promise<void> => {
    const { secret, email } = await ok(api.POST('/v1/invitations', { body: values }))
    showSecret(
      'Invitation link',
      invitationLink(secret),
      `Glovebox sends no email, so give this to ${email} yourself. It works once, within 7 days.`,
    )
  }
  return (
    <FormDialog
      title="Invite someone"
      submitLabel="Create link"
      invalidate={['/v1/invitations']}
      onSubmit={invite}
      onClose={onClose}
    >
      <Field label="Email">
        <Input type="email" required {...bind('email')} />
      </Field>
      <RoleField value={values.role} onChange={(role) => set({ role })} />
    </FormDialog>
  )
}
