import { UserPlus } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, ok, usePaged } from '@/api'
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
      <AddMember actions={actions} role={members.items.length > 0 ? 'member' : 'owner'} onClose={close} />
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

function AddMember({ actions, role, onClose }: { actions: MemberActions; role: Role; onClose: () => void }): ReactNode {
  const { values, set, bind } = useFields({ email: '', role })
  const add = async (): Promise<void> => {
    const { email } = values
    const [known] = (await ok(api.GET('/v1/admin/users', { params: { query: { email } } }))).items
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
