import { UserMinus, UserPen, Users } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { useMe, type PagedList, type Schema } from '@/api'
import { capitalize } from '@/lib/format'
import { Badge, Card, confirm, Empty, Field, FormDialog, Menu, openDialog, PagedTable, Select, Time } from '@/ui'

export type Role = Schema<'Role'>
type Member = Schema<'Member'>

const roleHints: Record<Role, string> = {
  owner: 'Does everything, and manages keys, members, secrets and policy.',
  member: 'Creates and uses sandboxes and templates.',
  approver: 'Watches sandboxes, and decides approvals.',
  viewer: 'Watches sandboxes, and changes nothing.',
}

export function RoleField({ value, onChange }: { value: Role; onChange: (role: Role) => void }): ReactNode {
  return (
    <Field label="Role" hint={roleHints[value]}>
      <Select value={value} onChange={(event) => onChange(event.target.value as Role)}>
        {Object.keys(roleHints).map((role) => (
          <option key={role} value={role}>
            {capitalize(role)}
          </option>
        ))}
      </Select>
    </Field>
  )
}

export interface MemberActions {
  /** The path template of their list. */
  path: string
  setRole: (user: string, role: Role) => Promise<unknown>
  remove: (user: string) => Promise<unknown>
}

export function MemberTable({ list, actions }: { list: PagedList<Member>; actions?: MemberActions }): ReactNode {
  const you = useMe().session?.user.id
  return (
    <Card flush>
      <PagedTable
        label="Members"
        list={list}
        rowKey={(member) => member.user}
        empty={
          <Empty icon={Users} title="No members yet">
            Add an owner, who can then invite the others.
          </Empty>
        }
        columns={[
          {
            header: 'Email',
            cell: (member) => (
              <span className="row">
                <strong className="wrap">{member.email}</strong>
                {member.user === you && <Badge>You</Badge>}
              </span>
            ),
          },
          { header: 'Name', wide: true, cell: (member) => <span className="truncate">{member.name}</span> },
          { header: 'Role', cell: (member) => capitalize(member.role) },
          { header: 'Joined', wide: true, cell: (member) => <Time value={member.created_at} /> },
          !!actions && {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: (member) => <MemberMenu member={member} actions={actions} />,
          },
        ]}
      />
    </Card>
  )
}

interface MemberProps {
  member: Member
  actions: MemberActions
}

function MemberMenu({ member, actions }: MemberProps): ReactNode {
  const remove = (): unknown =>
    confirm({
      title: `Remove ${member.email}?`,
      body: 'They lose access at once, and their tokens and invitations end. Keys that they made go on working.',
      action: 'Remove',
      run: () => actions.remove(member.user),
      invalidate: [actions.path, 'session'],
      success: 'Member removed',
    })
  return (
    <Menu
      label={`Actions for ${member.email}`}
      items={[
        {
          label: 'Change role',
          icon: UserPen,
          onSelect: () => openDialog((close) => <ChangeRole member={member} actions={actions} onClose={close} />),
        },
        { label: 'Remove', icon: UserMinus, danger: true, onSelect: remove },
      ]}
    />
  )
}

function ChangeRole({ member, actions, onClose }: MemberProps & { onClose: () => void }): ReactNode {
  const [role, setRole] = useState(member.role)
  return (
    <FormDialog
      title={`Change the role of ${member.email}`}
      description="Their tokens and open invitations end."
      submitLabel="Change role"
      disabled={role === member.role}
      invalidate={[actions.path, 'session']}
      success="Role changed"
      onSubmit={() => actions.setRole(member.user, role)}
      onClose={onClose}
    >
      <RoleField value={role} onChange={setRole} />
    </FormDialog>
  )
}
