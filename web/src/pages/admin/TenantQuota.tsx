import './admin.css'

import { useState, type ReactNode } from 'react'
import { api, invalidate, useApi, type Schema } from '@/api'
import { optionalNumber } from '@/lib/fields'
import { limitNames, limits, usedOf, type LimitName } from '@/pages/usage/quota'
import { Button, Card, Field, Form, Input, Loaded, Meter } from '@/ui'

export function TenantQuota({ tenant }: { tenant: string }): ReactNode {
  const quota = useApi('/v1/admin/tenants/{tenant}/quota', { path: { tenant } }, { refetchInterval: 5000 })
  return (
    <Card
      title="Limits and present use"
      description="An empty field is no limit. Lowering a limit ends nothing that runs."
    >
      <Loaded query={quota}>{(status) => <QuotaForm tenant={tenant} status={status} />}</Loaded>
    </Card>
  )
}

function QuotaForm({ tenant, status }: { tenant: string; status: Schema<'QuotaStatus'> }): ReactNode {
  // Only what was typed, so that the other fields follow what another admin saves meanwhile.
  const [edits, setEdits] = useState<Partial<Record<LimitName, string>>>({})
  const text = (name: LimitName): string => edits[name] ?? String(status.quota[name] ?? '')
  const changed = Object.keys(edits).length > 0
  const save = async (): Promise<void> => {
    const body = {
      ...status.quota,
      ...Object.fromEntries(limitNames.map((name) => [name, optionalNumber(text(name))])),
    }
    await api.PUT('/v1/admin/tenants/{tenant}/quota', { params: { path: { tenant } }, body })
    await invalidate('/v1/admin/tenants/{tenant}/quota')
    setEdits({})
  }
  return (
    <Form
      success="Quota saved"
      onSubmit={save}
      footer={(busy) => (
        <>
          <Button type="submit" variant="primary" busy={busy} disabled={!changed}>
            Save quota
          </Button>
          {changed && (
            <Button variant="ghost" onClick={() => setEdits({})}>
              Discard
            </Button>
          )}
        </>
      )}
    >
      <div className="quota-fields">
        {limitNames.map((name) => {
          const { label, unit, format } = limits[name]
          const used = usedOf(status, name)
          const limit = optionalNumber(text(name))
          return (
            <div key={name} className="stack-sm">
              <Field label={unit ? `${label} (${unit})` : label}>
                <Input
                  type="number"
                  min={used === undefined ? 1 : 0}
                  placeholder="No limit"
                  value={text(name)}
                  onChange={({ target }) => setEdits({ ...edits, [name]: target.value })}
                />
              </Field>
              {used === undefined ? (
                unit && limit !== undefined && <span className="field-hint">{format(limit)}</span>
              ) : (
                <Meter compact label={`${label} in use`} value={used} max={limit} format={format} />
              )}
              {used !== undefined && limit !== undefined && limit < used && (
                <span className="field-error">Below the present use: nothing more can be added.</span>
              )}
            </div>
          )
        })}
      </div>
    </Form>
  )
}
