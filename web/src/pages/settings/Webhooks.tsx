import { Plus, Webhook } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useCan, usePaged } from '@/api'
import { plural } from '@/lib/format'
import { Badge, Button, Card, Empty, openDialog, Page, PagedTable, Time } from '@/ui'
import { EditWebhook } from './EditWebhook'

export function WebhookState({ enabled }: { enabled: boolean }): ReactNode {
  return (
    <Badge dot tone={enabled ? 'ok' : 'neutral'}>
      {enabled ? 'Enabled' : 'Disabled'}
    </Badge>
  )
}

export function Webhooks(): ReactNode {
  const canWrite = useCan()('webhooks:write')
  const webhooks = usePaged('/v1/webhooks')
  return (
    <Page
      title="Webhooks"
      description="Signed messages to your own servers when something happens."
      actions={
        canWrite && (
          <Button variant="primary" icon={Plus} onClick={() => openDialog((close) => <EditWebhook onClose={close} />)}>
            Create webhook
          </Button>
        )
      }
    >
      <Card flush>
        <PagedTable
          label="Webhooks"
          list={webhooks}
          rowKey={(webhook) => webhook.id}
          empty={
            <Empty icon={Webhook} title="No webhooks yet">
              Hear of it when a sandbox fails or an agent asks for approval.
            </Empty>
          }
          columns={[
            {
              header: 'Receiver',
              cell: (webhook) => (
                <>
                  {/* A URL's path is often a secret, so a list shows only the host. */}
                  <Link className="strong wrap" href={`/webhooks/${webhook.id}`}>
                    {webhook.host}
                  </Link>
                  <span className="muted small truncate wide-only">{webhook.description}</span>
                </>
              ),
            },
            { header: 'State', cell: (webhook) => <WebhookState enabled={webhook.enabled} /> },
            {
              header: 'Events',
              wide: true,
              cell: ({ events }) =>
                events.length > 3 ? (
                  plural(events.length, 'type')
                ) : (
                  <span className="row">
                    {events.map((type) => (
                      <Badge key={type}>{type}</Badge>
                    ))}
                  </span>
                ),
            },
            { header: 'Created', wide: true, cell: (webhook) => <Time value={webhook.created_at} /> },
          ]}
        />
      </Card>
    </Page>
  )
}
