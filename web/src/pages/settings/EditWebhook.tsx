import type { ReactNode } from 'react'
import { api, ok, type Schema } from '@/api'
import { toggled, useFields } from '@/lib/fields'
import { Checkbox, Field, FormDialog, Input, showSecret } from '@/ui'

type EventType = Schema<'WebhookEventType'>

// Each type, and whether a new webhook takes it. One that the API gains fails the type check until it is here.
const eventTypes: Record<EventType, boolean> = {
  'sandbox.created': false,
  'sandbox.paused': false,
  'sandbox.resumed': false,
  'sandbox.rolled_back': false,
  'sandbox.unreachable': false,
  'sandbox.reachable': false,
  'sandbox.moved': false,
  'sandbox.change_failed': false,
  'sandbox.failed': true,
  'sandbox.deleted': false,
  'snapshot.created': false,
  'snapshot.deleted': false,
  'volume.created': false,
  'volume.resized': false,
  'volume.lost': false,
  'volume.found': false,
  'volume.reverted': false,
  'volume.deleted': false,
  'build.started': false,
  'build.succeeded': false,
  'build.failed': true,
  'build.cancelled': false,
  'approval.requested': true,
  'approval.decided': false,
  'approval.ended': false,
  'audit.event': false,
}
const allTypes = Object.keys(eventTypes) as EventType[]

export function showSigningSecret({ secret }: Schema<'Webhook'>): void {
  showSecret('Signing secret', secret, 'Your server checks each message with it, as Standard Webhooks describes.')
}

export function EditWebhook({ webhook, onClose }: { webhook?: Schema<'Webhook'>; onClose: () => void }): ReactNode {
  const { values, set, bind } = useFields({
    url: webhook?.url ?? '',
    description: webhook?.description ?? '',
    events: webhook?.events ?? allTypes.filter((type) => eventTypes[type]),
  })
  const save = async (): Promise<void> => {
    if (webhook) await api.PATCH('/v1/webhooks/{webhook}', { params: { path: { webhook: webhook.id } }, body: values })
    else showSigningSecret(await ok(api.POST('/v1/webhooks', { body: values })))
  }
  return (
    <FormDialog
      title={webhook ? 'Edit webhook' : 'Create a webhook'}
      size="wide"
      submitLabel={webhook ? 'Save' : 'Create webhook'}
      disabled={values.events.length === 0}
      invalidate={['/v1/webhooks']}
      success={webhook && 'Webhook saved'}
      onSubmit={save}
      onClose={onClose}
    >
      <Field label="URL">
        <Input type="url" required placeholder="https://example.com/hooks" {...bind('url')} />
      </Field>
      <Field label="Description">
        <Input maxLength={1024} {...bind('description')} />
      </Field>
      <fieldset className="stack-sm">
        <legend>Events</legend>
        <div className="choices">
          {allTypes.map((type) => (
            <Checkbox
              key={type}
              label={<code>{type}</code>}
              checked={values.events.includes(type)}
              onChange={(checked) => set({ events: toggled(values.events, type, checked) })}
            />
          ))}
        </div>
        <p className="field-hint">
          <code>audit.event</code> is every event of the audit log, but for plain reads.
        </p>
      </fieldset>
    </FormDialog>
  )
}
