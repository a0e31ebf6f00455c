import { Pencil } from 'lucide-react'
import { useState } from 'react'
import { api, invalidate, ok, useApi, useCan, type Schema } from '@/api'
import { Button, Card, Details, FormDialog, Loaded, Table, Time, toast, Toolbar } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { WithdrawButton } from '../../approvals/WithdrawButton'
import { PolicyEditor } from '../../policy/PolicyEditor'
import { CeilingSummary, commandFacts, machineFacts, networkFacts, Rules } from '../../policy/PolicySummary'
import { changedParts, networkRule, secretUse } from '../../policy/rules'

function granted({ rule, secret }: Schema<'PolicyGrant'>): string {
  return rule ? networkRule.format(rule) : secretUse.format(secret ?? '')
}

export function Policy({ sandbox }: { sandbox: Schema<'Sandbox'> }) {
  const [editing, setEditing] = useState(false)
  const query = useApi('/v1/sandboxes/{sandbox}/policy', { path: { sandbox: sandbox.id } }, { refetchInterval: 10_000 })
  return (
    <div className="stack">
      <Toolbar>
        <span className="muted">All that holds now: the sandbox’s own rules, joined with those of its profiles.</span>
        <span className="spacer" />
        {useCan()('sandboxes:write') && (
          <Button icon={Pencil} onClick={() => setEditing(true)}>
            Edit policy
          </Button>
        )}
      </Toolbar>
      <Loaded query={query}>
        {(policy) => (
          <>
            <div className="grid-2">
              <Card title="Network">
                <Details items={networkFacts(policy.network)} />
              </Card>
              <Card title="Commands">
                <Details items={commandFacts(policy.commands)} />
              </Card>
              <Card title="Profiles and secrets">
                <Details
                  items={[
                    ['Profiles', <Rules key="profiles" rules={policy.profiles} />],
                    [
                      'Secrets',
                      <Rules
                        key="secrets"
                        rules={policy.secrets.map(({ env, hosts }) => `${env} → ${hosts.join(', ')}`)}
                      />,
                    ],
                    Object.keys(policy.monitor).length > 0 && ['On trial', 'A stricter policy is monitored'],
                  ]}
                />
              </Card>
              <Card title="Machine">
                <Details items={machineFacts(policy)} />
              </Card>
            </div>
            {policy.grants.length > 0 && (
              <Card flush title="Granted by approval">
                <Table
                  label="Grants"
                  rows={policy.grants}
                  rowKey={(grant) => grant.approval}
                  columns={[
                    { header: 'Host or secret', cell: (grant) => <Untrusted text={granted(grant)} exact /> },
                    {
                      header: 'Ends',
                      cell: (grant) => (
                        <Time
                          value={grant.expires_at ?? null}
                          fallback={grant.once ? 'After one use' : 'With the sandbox'}
                        />
                      ),
                    },
                    {
                      header: 'Actions',
                      hideHeader: true,
                      align: 'end',
                      cell: (grant) => <WithdrawButton approval={grant.approval} subject={granted(grant)} />,
                    },
                  ]}
                />
              </Card>
            )}
            <CeilingSummary ceiling={policy.ceiling} />
          </>
        )}
      </Loaded>
      {editing && <EditDialog sandbox={sandbox} onClose={() => setEditing(false)} />}
    </div>
  )
}

function EditDialog({ sandbox, onClose }: { sandbox: Schema<'Sandbox'>; onClose: () => void }) {
  const [before] = useState<Schema<'Policy'>>(sandbox)
  const [policy, setPolicy] = useState(before)
  const save = async () => {
    const params = { path: { sandbox: sandbox.id } }
    const body = changedParts(before, policy)
    const meanwhile = changedParts(before, await ok(api.GET('/v1/sandboxes/{sandbox}', { params })))
    const clash = Object.keys(body).find((part) => part in meanwhile)
    if (clash) {
      await invalidate('/v1/sandboxes')
      throw new Error(`Someone else has changed “${clash}” meanwhile. Copy your edits, and open the editor again.`)
    }
    await api.PATCH('/v1/sandboxes/{sandbox}', { params, body })
    toast('The policy is in force')
    await invalidate('/v1/sandboxes')
  }
  return (
    <FormDialog
      title="Edit the sandbox’s own policy"
      description="A change takes effect at once, and ends the connections that it no longer allows."
      size="wide"
      submitLabel="Save policy"
      onSubmit={save}
      onClose={onClose}
    >
      <PolicyEditor value={policy} onChange={setPolicy} booted />
    </FormDialog>
  )
}
