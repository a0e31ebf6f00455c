import { Pause, Pencil, Play, RefreshCw, Send, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { useLocation, useParams } from 'wouter'
import { api, ok, useAction, useApi, useCan, type Schema } from '@/api'
import { useFields } from '@/lib/fields'
import { Badge, Button, Card, confirm, Details, FormDialog, Id, Loaded, Menu, openDialog, Page, Time } from '@/ui'
import { Deliveries } from './Deliveries'
import { EditWebhook, showSigningSecret } from './EditWebhook'
import { OverlapField } from './KeyTable'
import { WebhookState } from './Webhooks'

type Webhook = Schema<'Webhook'>

export function WebhookPage(): ReactNode {
  const { id } = useParams<{ id: string }>()
  const canWrite = useCan()('webhooks:write')
  const query = useApi('/v1/webhooks/{webhook}', { path: { webhook: id } })
  return (
    <Page
      title={query.data?.host ?? 'Webhook'}
      crumbs={[{ label: 'Webhooks', href: '/webhooks' }]}
      badge={query.data && <WebhookState enabled={query.data.enabled} />}
      actions={query.data && canWrite && <Actions webhook={query.data} />}
    >
      <Loaded query={query}>
        {(webhook) => (
          <>
            <Card>
              <Details
                items={[
                  ['URL', <Id value={webhook.url} />],
                  ['Description', webhook.description || null],
                  [
                    'Events',
                    <span className="row">
                      {webhook.events.map((type) => (
                        <Badge key={type}>{type}</Badge>
                      ))}
                    </span>,
                  ],
                  ['Created', <Time value={webhook.created_at} absolute />],
                ]}
              />
            </Card>
            <Deliveries webhook={webhook.id} canWrite={canWrite} />
          </>
        )}
      </Loaded>
    </Page>
  )
}

function Actions({ webhook }: { webhook: Webhook }): ReactNode {
  const [, navigate] = useLocation()
  const params = { path: { webhook: webhook.id } }
  const invalidate = ['/v1/webhooks']
  const setEnabled = (enabled: boolean): Promise<unknown> =>
    api.PATCH('/v1/webhooks/{webhook}', { params, body: { enabled } })
  const test = useAction(() => api.POST('/v1/webhooks/{webhook}/test', { params }), {
    invalidate,
    success: 'Test message queued',
  })
  const enable = useAction(() => setEnabled(true), { invalidate, success: 'Webhook enabled' })
  const disable = (): unknown =>
    confirm({
      title: 'Disable this webhook?',
      body: 'What happens while it is disabled is never sent to it.',
      action: 'Disable',
      run: () => setEnabled(false),
      invalidate,
    })
  const remove = (): unknown =>
    confirm({
      title: 'Delete this webhook?',
      body: `Nothing more is sent to ${webhook.host}, and its deliveries are deleted too.`,
      action: 'Delete',
      run: async () => {
        await api.DELETE('/v1/webhooks/{webhook}', { params })
        navigate('/webhooks')
      },
      success: 'Webhook deleted',
    })
  return (
    <>
      <Button icon={Send} busy={test.isPending} disabled={!webhook.enabled} onClick={() => test.mutate()}>
        Send a test
      </Button>
      <Button icon={Pencil} onClick={() => openDialog((close) => <EditWebhook webhook={webhook} onClose={close} />)}>
        Edit
      </Button>
      <Menu
        label="More actions"
        items={[
          webhook.enabled
            ? { label: 'Disable', icon: Pause, onSelect: disable }
            : { label: 'Enable', icon: Play, onSelect: () => enable.mutate() },
          {
            label: 'Rotate secret',
            icon: RefreshCw,
            onSelect: () => openDialog((close) => <RotateSecret webhook={webhook.id} onClose={close} />),
          },
          { label: 'Delete', icon: Trash2, danger: true, divided: true, onSelect: remove },
        ]}
      />
    </>
  )
}

function RotateSecret({ webhook, onClose }: { webhook: string; onClose: () => void }): ReactNode {
  const { values, bind } = useFields({ overlap: '86400' })
  const rotate = async (): Promise<void> => {
    const body = { overlap_seconds: Number(values.overlap) }
    showSigningSecret(await ok(api.POST('/v1/webhooks/{webhook}/rotate', { params: { path: { webhook } }, body })))
  }
  return (
    <FormDialog title="Rotate the signing secret" submitLabel="Rotate" onSubmit={rotate} onClose={onClose}>
      <OverlapField label="The old secret also signs for" {...bind('overlap')} />
    </FormDialog>
  )
}
