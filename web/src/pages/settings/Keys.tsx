import { Ticket } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, ok, useCan, usePaged, type Schema } from '@/api'
import { plural } from '@/lib/format'
import { Actor, useActorNames } from '@/pages/audit/Actor'
import { Button, Card, confirm, Empty, Page, PagedTable, Tabs, Time } from '@/ui'
import { CreateKeyButton, KeyTable, ScopeList, type KeyActions } from './KeyTable'

const actions: KeyActions = {
  path: '/v1/keys',
  scoped: true,
  create: (body) => ok(api.POST('/v1/keys', { body })),
  rotate: (key, body) => ok(api.POST('/v1/keys/{key}/rotate', { params: { path: { key } }, body })),
  revoke: (key) => api.DELETE('/v1/keys/{key}', { params: { path: { key } } }),
}

export function Keys(): ReactNode {
  const canWrite = useCan()('keys:write')
  const keys = usePaged('/v1/keys')
  return (
    <Page
      title="API keys"
      description="Keys belong to the tenant. Programs use them to make short-lived tokens for agents."
      actions={canWrite && <CreateKeyButton actions={actions} />}
    >
      <Tabs
        label="Credentials"
        tabs={[
          { id: 'keys', label: 'Keys', content: <KeyTable list={keys} actions={actions} readOnly={!canWrite} /> },
          { id: 'tokens', label: 'Tokens', content: <Tokens /> },
        ]}
      />
    </Page>
  )
}

function Tokens(): ReactNode {
  const tokens = usePaged('/v1/tokens')
  const names = useActorNames(tokens.items.flatMap((token) => token.delegators))
  const revoke = (token: Schema<'Token'>): unknown =>
    confirm({
      title: 'Revoke this token?',
      body: 'It stops working at once, along with every token that was made from it.',
      action: 'Revoke',
      run: () => api.DELETE('/v1/tokens/{token}', { params: { path: { token: token.id } } }),
      invalidate: ['/v1/tokens'],
      success: 'Token revoked',
    })
  return (
    <Card flush>
      <PagedTable
        label="Tokens"
        list={tokens}
        rowKey={(token) => token.id}
        empty={
          <Empty icon={Ticket} title="No working tokens">
            A program makes one with <code>POST /v1/tokens</code>.
          </Empty>
        }
        columns={[
          { header: 'Holder', cell: (token) => <Actor actor={token.actor} names={names} /> },
          {
            header: 'Made from',
            wide: true,
            cell: (token) => <Actor actor={token.delegators[0] ?? ''} names={names} />,
          },
          { header: 'Scopes', wide: true, width: '22%', cell: (token) => <ScopeList scopes={token.scopes} /> },
          {
            header: 'Reaches',
            wide: true,
            cell: ({ sandboxes }) => (sandboxes ? plural(sandboxes.length, 'sandbox', 'sandboxes') : 'All sandboxes'),
          },
          { header: 'Expires', cell: (token) => <Time value={token.expires_at} /> },
          {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: (token) => (
              <Button size="sm" onClick={() => revoke(token)}>
                Revoke
              </Button>
            ),
          },
        ]}
      />
    </Card>
  )
}
