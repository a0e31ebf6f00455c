import { UserPlus } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, ok, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { CreateKeyButton, KeyTable, type KeyActions } from '@/pages/settings/KeyTable'
import { MemberTable, RoleField, type MemberActions, type Role } from '@/pages/settings/MemberTable'
import { Button, Field, FormDialog, Input, openDialog, Toolbar } from '@/ui'
import { showSignInLink } from './signInLinks'

export function TenantKeys({ tenant }: { tenant: string }): ReactNode {
  const path = '/v1/admin/tenants/{tenant}/keys'
  const keys = usePaged(path, { path: { tenant } })
  const actions: KeyActions = {
    path,
    scoped: true,
    create: (body) => ok(api.POST(path, { params: { path: { tenant } }, body })),
    rotate: (key, body) => ok(api.POST(`${path}/{key}/rotate`, { params: { path: { tenant, key } }, body })),
    revoke: (key) => api.DELETE(`${path}/{key}`, { params: { path: { tenant, key } } }),
  }
  return (
    <>
      <Toolbar>
        <span className="muted spacer">The tenant's owners see and manage these too.</span>
        <CreateKeyButton actions={actions} />
      </Toolbar>
      <KeyTable list={keys} actions={actions} />
    </>
  )
}

export function TenantMembers({ tenant }: { tenant: string }): ReactNode {
  const path = '/v1/admin/tenants/{tenant}/members'
  const members = usePaged(path, { path: { tenant } })
  const actions: MemberActions = {
    path,
    setRole: (user, role) => api.PUT(`${path}/{user}`, { params: { path: { tenant, user } }, body: { role } }),
    remove: (user) => api.DELETE(`${path}/{user}`, { params: { path: { tenant, user } } }),
  }
  const add = (): void =>
    openDialog((close) => (
      <AddMember
        tenant={tenant}
        actions={actions}
        role={members.items.length > 0 ? 'member' : 'owner'}
        onClose={close}
      />
    ))
  return (
    <>
      <Toolbar>
        <span className="muted spacer">An owner can invite others.</span>
        <Button variant="primary" icon={UserPlus} onClick={add}>
          Add member
        </Button>
      </Toolbar>
      <MemberTable list={members} actions={actions} />
    </>
  )
}

async function isMember(tenant: string, user: string): Promise<boolean> {
  let cursor: string | undefined
  do {
    const params = { path: { tenant }, query: { limit: 1000, cursor } }
    const page: Schema<'MemberList'> = await ok(api.GET('/v1/admin/tenants/{tenant}/members', { params }))
    if (page.items.some((member) => member.user === user)) return true
    cursor = page.next_cursor ?? undefined
  } while (cursor)
  return false
}

interface AddMemberProps {
  tenant: string
  actions: MemberActions
  role: Role
  onClose: () => void
}

function AddMember({ tenant, actions, role, onClose }: AddMemberProps): ReactNode {
  const { values, set, bind } = useFields({ email: '', role })
  const add = async (): Promise<void> => {
    const { email } = values
    const [known] = (await ok(api.GET('/v1/admin/users', { params: { query: { email } } }))).items
    // The route that adds a member would change the role of one who is there, and so revoke their tokens.
    if (known && (await isMember(tenant, known.id)))
      throw new Error(`${known.email} is already a member. Change their role in the list of members.`)
    const user = known ?? (await ok(api.POST('/v1/admin/users', { body: { email } })))
    await actions.setRole(user.id, values.role)
    if (!known) await showSignInLink(user)
  }
  return (
    <FormDialog
      title="Add a member"
      submitLabel="Add member"
      invalidate={[actions.path, 'session']}
      onSubmit={add}
      onClose={onClose}
    >
      <Field
        label="Email"
        hint="If no user has this address, one is created, and you get a link that signs them in once."
      >
        <Input type="email" required {...bind('email')} />
      </Field>
      <RoleField value={values.role} onChange={(chosen) => set({ role: chosen })} />
    </FormDialog>
  )
}
