import { Link2, Pencil, Plus, Trash2, Users as UsersIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, useAction, useMe, usePaged, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { useSearchParam } from '@/lib/search'
import { signInMethods } from '@/pages/account/signInMethods'
import { NewPassword } from '@/pages/auth/NewPassword'
import {
  Badge,
  Button,
  Card,
  Checkbox,
  confirm,
  Empty,
  Field,
  FormDialog,
  Input,
  Menu,
  openDialog,
  Page,
  PagedTable,
  SearchInput,
  Time,
  Toolbar,
} from '@/ui'
import { showSignInLink } from './signInLinks'

type User = Schema<'UserAccount'>

const invalidate = ['/v1/admin/users', 'session']
const mostShown = 200

function edit(user?: User): void {
  openDialog((close) => <EditUser user={user} onClose={close} />)
}

export function Users(): ReactNode {
  const you = useMe().session?.user.id
  const [search, setSearch] = useSearchParam('search')
  const users = usePaged('/v1/admin/users', { query: { limit: 1000 } }, { all: true })
  const wanted = search.trim().toLowerCase()
  const found = users.items.filter(({ id, email, name }) => `${id} ${email} ${name}`.toLowerCase().includes(wanted))
  const link = useAction(showSignInLink)
  const remove = ({ id, email }: User): unknown =>
    confirm({
      title: `Delete ${email}?`,
      body: 'They are signed out and removed from every tenant. Keys that they made go on working.',
      action: 'Delete user',
      run: () => api.DELETE('/v1/admin/users/{user}', { params: { path: { user: id } } }),
      invalidate,
      success: 'User deleted',
    })
  return (
    <Page
      title="Users"
      description="Everyone who can sign in, across all tenants."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => edit()}>
          Create user
        </Button>
      }
    >
      <Toolbar>
        <SearchInput label="Search users" placeholder="Search by email or name" value={search} onChange={setSearch} />
        {found.length > mostShown && (
          <span className="muted">
            The newest {mostShown} of {found.length}. Search for the others.
          </span>
        )}
      </Toolbar>
      <Card flush>
        <PagedTable
          label="Users"
          list={{ ...users, items: found.slice(0, mostShown) }}
          rowKey={(user) => user.id}
          empty={<Empty icon={UsersIcon} title="No user matches" />}
          columns={[
            {
              header: 'Email',
              cell: (user) => (
                <span className="row">
                  <strong className="wrap">{user.email}</strong>
                  {user.id === you && <Badge>You</Badge>}
                  {user.admin && <Badge tone="accent">Platform admin</Badge>}
                  {!user.verified && <Badge tone="warn">Not verified</Badge>}
                </span>
              ),
            },
            { header: 'Name', wide: true, cell: ({ name }) => <span className="truncate">{name}</span> },
            { header: 'Sign-in', wide: true, cell: signInMethods },
            { header: 'Created', wide: true, cell: (user) => <Time value={user.created_at} /> },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (user) => (
                <Menu
                  label={`Actions for ${user.email}`}
                  items={[
                    { label: 'Edit', icon: Pencil, onSelect: () => edit(user) },
                    { label: 'Create sign-in link', icon: Link2, onSelect: () => link.mutate(user) },
                    user.id !== you && {
                      label: 'Delete',
                      icon: Trash2,
                      danger: true,
                      divided: true,
                      onSelect: () => remove(user),
                    },
                  ]}
                />
              ),
            },
          ]}
        />
      </Card>
    </Page>
  )
}

function EditUser({ user, onClose }: { user?: User; onClose: () => void }): ReactNode {
  const you = useMe().session?.user.id
  const { values, set, bind } = useFields({
    email: '',
    name: user?.name ?? '',
    password: '',
    admin: user?.admin ?? false,
    vouch: false,
    unlink: false,
  })
  const common = { name: values.name.trim() || undefined, password: values.password || undefined }
  const save = (): Promise<unknown> =>
    user
      ? api.PATCH('/v1/admin/users/{user}', {
          params: { path: { user: user.id } },
          body: {
            ...common,
            admin: values.admin === user.admin ? undefined : values.admin,
            verified: values.vouch || undefined,
            unlink_oidc: values.unlink || undefined,
          },
        })
      : api.POST('/v1/admin/users', { body: { ...common, email: values.email, admin: values.admin } })
  return (
    <FormDialog
      title={user ? `Edit ${user.email}` : 'Create a user'}
      submitLabel={user ? 'Save' : 'Create user'}
      invalidate={invalidate}
      success="User saved"
      onSubmit={save}
      onClose={onClose}
    >
      {!user && (
        <Field label="Email">
          <Input type="email" required {...bind('email')} />
        </Field>
      )}
      <Field label="Name">
        <Input maxLength={128} required={!!user?.name} {...bind('name')} />
      </Field>
      <NewPassword
        label={user ? 'New password' : 'Password'}
        ifEmpty={user ? 'Setting one ends their sessions.' : 'Leave it empty for single sign-on.'}
        {...bind('password')}
      />
      {user && !user.verified && (
        <Checkbox
          label="Verified"
          hint="You know that this account is its address's holder's."
          checked={values.vouch}
          onChange={(vouch) => set({ vouch })}
        />
      )}
      <Checkbox
        label="Platform admin"
        hint="Manages all tenants, hosts and users."
        disabled={!!user && user.id === you}
        checked={values.admin}
        onChange={(admin) => set({ admin })}
      />
      {user?.oidc_linked && (
        <Checkbox
          label="Unlink single sign-on"
          hint="Forgets their account at the identity provider, and ends their sessions."
          checked={values.unlink}
          onChange={(unlink) => set({ unlink })}
        />
      )}
    </FormDialog>
  )
}
