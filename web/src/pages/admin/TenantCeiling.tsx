import { useState, type ReactNode } from 'react'
import { api, invalidate, useApi, type Schema } from '@/api'
import { CeilingEditor } from '@/pages/policy/PolicyEditor'
import { Button, Card, Form, Loaded } from '@/ui'

export function TenantCeiling({ tenant }: { tenant: string }): ReactNode {
  const ceiling = useApi('/v1/admin/tenants/{tenant}/ceiling', { path: { tenant } })
  const [draft, setDraft] = useState<Schema<'Ceiling'>>()
  const save = async (body: Schema<'Ceiling'>): Promise<void> => {
    await api.PUT('/v1/admin/tenants/{tenant}/ceiling', { params: { path: { tenant } }, body })
    await invalidate('/v1/admin/tenants/{tenant}/ceiling')
    setDraft(undefined)
  }
  return (
    <Card
      title="The most that any sandbox may do"
      description="Rules for the network and for commands reach running sandboxes at once."
    >
      <Loaded query={ceiling}>
        {(saved) => (
          <Form
            className="stack form-long"
            success="Ceiling saved"
            onSubmit={() => save(draft ?? saved)}
            footer={(busy) => (
              <>
                <Button type="submit" variant="primary" busy={busy} disabled={!draft}>
                  Save ceiling
                </Button>
                {draft && (
                  <Button variant="ghost" onClick={() => setDraft(undefined)}>
                    Discard
                  </Button>
                )}
              </>
            )}
          >
            <CeilingEditor value={draft ?? saved} onChange={setDraft} />
          </Form>
        )}
      </Loaded>
    </Card>
  )
}
