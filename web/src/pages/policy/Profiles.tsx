import { Plus, ShieldCheck, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { Link, useLocation, useParams } from 'wouter'
import { api, invalidate, ok, useApi, useCan, usePaged, type Schema } from '@/api'
import { plural } from '@/lib/format'
import { useNavigateIfMounted } from '@/lib/mounted'
import {
  Badge,
  Button,
  Card,
  confirm,
  Empty,
  Field,
  Form,
  Input,
  LinkButton,
  Loaded,
  Notice,
  Page,
  PagedTable,
  Tabs,
  Time,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { PolicyEditor } from './PolicyEditor'
import { CeilingSummary } from './PolicySummary'

const crumbs = [{ label: 'Policy', href: '/policy' }]

function contents({ network, commands, secrets, profiles }: Schema<'Policy'>): string {
  const rules = (lists: { allow?: unknown[]; ask?: unknown[]; deny?: unknown[] } = {}) =>
    [lists.allow, lists.ask, lists.deny].flatMap((list) => list ?? []).length
  const counts: [number, string][] = [
    [rules(network), 'network rule'],
    [rules(commands), 'command rule'],
    [secrets?.length ?? 0, 'secret'],
    [profiles?.length ?? 0, 'profile'],
  ]
  return counts.flatMap(([count, noun]) => (count > 0 ? [plural(count, noun, `${noun}s`)] : [])).join(', ')
}

export function Profiles() {
  const profiles = usePaged('/v1/profiles', {}, { all: true })
  const ceiling = useApi('/v1/ceiling')
  const table = (
    <Card flush>
      <PagedTable
        list={profiles}
        label="Profiles"
        rowKey={(profile) => profile.id}
        empty={
          <Empty icon={ShieldCheck} title="No profiles yet">
            A profile is a named set of rules for many sandboxes. One named “default” applies to every new sandbox that
            names none.
          </Empty>
        }
        columns={[
          {
            header: 'Name',
            cell: (profile) => (
              <span className="row">
                <Link href={`/policy/${profile.id}`} className="strong">
                  {profile.name}
                </Link>
                {profile.shared && <Badge tone="info">Shared</Badge>}
              </span>
            ),
          },
          { header: 'Description', wide: true, cell: (profile) => <Untrusted text={profile.description} /> },
          { header: 'Holds', cell: (profile) => <span className="muted">{contents(profile.policy)}</span> },
          { header: 'Changed', wide: true, cell: (profile) => <Time value={profile.updated_at} /> },
        ]}
      />
    </Card>
  )
  return (
    <Page
      title="Policy"
      description="What sandboxes may reach, run and use."
      actions={
        useCan()('policies:write') && (
          <LinkButton href="/policy/new" variant="primary" icon={Plus}>
            New profile
          </LinkButton>
        )
      }
    >
      <Tabs
        label="Policy"
        tabs={[
          { id: 'profiles', label: 'Profiles', content: table },
          {
            id: 'ceiling',
            label: 'Ceiling',
            content: <Loaded query={ceiling}>{(value) => <CeilingSummary ceiling={value} />}</Loaded>,
          },
        ]}
      />
    </Page>
  )
}

export function NewProfile() {
  return (
    <Page title="New profile" crumbs={crumbs}>
      <ProfileForm />
    </Page>
  )
}

export function ProfilePage() {
  const { id } = useParams<{ id: string }>()
  const query = useApi('/v1/profiles/{profile}', { path: { profile: id } })
  const [, navigate] = useLocation()
  const can = useCan()
  const remove = (profile: Schema<'Profile'>) =>
    confirm({
      title: `Delete the profile ${profile.name}?`,
      body: 'A snapshot that names it can then be restored only with other profiles.',
      action: 'Delete',
      run: async () => {
        await api.DELETE('/v1/profiles/{profile}', { params: { path: { profile: id } } })
        navigate('/policy')
        void invalidate('/v1/profiles')
      },
    })
  const profile = query.data
  return (
    <Page
      title={profile?.name ?? 'Profile'}
      crumbs={crumbs}
      badge={profile?.shared && <Badge tone="info">Shared</Badge>}
      actions={
        profile?.shared === false &&
        can('policies:write') && (
          <Button icon={Trash2} onClick={() => void remove(profile)}>
            Delete
          </Button>
        )
      }
    >
      <Loaded query={query}>{(loaded) => <ProfileForm profile={loaded} />}</Loaded>
    </Page>
  )
}

function ProfileForm({ profile }: { profile?: Schema<'Profile'> }) {
  const navigate = useNavigateIfMounted()
  const [name, setName] = useState('')
  // The form follows the saved profile until the first edit.
  const saved = { description: profile?.description ?? '', policy: profile?.policy ?? {}, basis: profile?.updated_at }
  const [draft, setDraft] = useState<typeof saved>()
  const { description, policy, basis } = draft ?? saved
  const edit = (change: Partial<typeof saved>) => setDraft({ description, policy, basis, ...change })
  const readOnly = !useCan()('policies:write') || profile?.shared === true
  const save = async () => {
    if (profile) {
      const params = { path: { profile: profile.id } }
      if ((await ok(api.GET('/v1/profiles/{profile}', { params }))).updated_at !== basis)
        throw new Error('Someone else has changed this profile meanwhile. Copy your edits, and reload the page.')
      await api.PATCH('/v1/profiles/{profile}', { params, body: { description, policy } })
    } else {
      await api.POST('/v1/profiles', { body: { name, description, policy } })
    }
    navigate('/policy')
  }
  return (
    <Form
      invalidate={['/v1/profiles']}
      success="Profile saved"
      onSubmit={save}
      footer={(busy) =>
        !readOnly && (
          <>
            <Button type="submit" variant="primary" busy={busy}>
              {profile ? 'Save changes' : 'Create profile'}
            </Button>
            <LinkButton href="/policy">Cancel</LinkButton>
            {profile && <span className="muted">A change reaches running sandboxes at once.</span>}
          </>
        )
      }
    >
      {readOnly && (
        <Notice tone="info">
          {profile?.shared
            ? 'The operator shares this profile with all tenants.'
            : 'Only an owner can change a profile.'}
        </Notice>
      )}
      <Card>
        <div className="grid-2">
          {!profile && (
            <Field label="Name" hint="Lower-case letters, digits, dots, dashes and underscores.">
              <Input mono required value={name} onChange={(event) => setName(event.target.value)} />
            </Field>
          )}
          <Field label="Description">
            <Input
              maxLength={1024}
              disabled={readOnly}
              value={description}
              onChange={(event) => edit({ description: event.target.value })}
            />
          </Field>
        </div>
      </Card>
      <Card>
        <PolicyEditor value={policy} onChange={(changed) => edit({ policy: changed })} readOnly={readOnly} />
      </Card>
    </Form>
  )
}
