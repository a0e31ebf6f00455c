import { useState, type ReactNode } from 'react'
import { api, invalidate, useApi } from '@/api'
import { optionalNumber } from '@/lib/fields'
import { plural } from '@/lib/format'
import { Button, Card, confirm, Field, Form, Input, Loaded, toast } from '@/ui'

const path = '/v1/admin/tenants/{tenant}/audit-retention'

export function TenantRetention({ tenant }: { tenant: string }): ReactNode {
  const retention = useApi(path, { path: { tenant } })
  const [typed, setTyped] = useState<string>()
  const save = async (): Promise<void> => {
    const days = optionalNumber(typed ?? '') ?? null
    const age = days === null ? "the operator's default" : plural(days, 'day')
    const body = `Events that are older than ${age} will be deleted for good.`
    if (!(await confirm({ title: 'Change how long events are kept?', body, action: 'Change' }))) return
    await api.PUT(path, { params: { path: { tenant } }, body: { retention_days: days } })
    await invalidate(path)
    setTyped(undefined)
    toast('Retention saved')
  }
  return (
    <Card title="Audit log">
      <Loaded query={retention}>
        {({ retention_days }) => (
          <Form
            onSubmit={save}
            footer={(busy) => (
              <Button type="submit" busy={busy} disabled={typed === undefined}>
                Save retention
              </Button>
            )}
          >
            <div className="quota-fields">
              <Field label="Days to keep events">
                <Input
                  type="number"
                  min={1}
                  placeholder="The operator's default"
                  value={typed ?? retention_days ?? ''}
                  onChange={({ target }) => setTyped(target.value)}
                />
              </Field>
            </div>
          </Form>
        )}
      </Loaded>
    </Card>
  )
}
