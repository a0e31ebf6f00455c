import { ChartColumn, Pause, Play, ScrollText, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { useLocation, useParams } from 'wouter'
import { api, useAction, useApi, type Schema } from '@/api'
import { Button, confirm, Id, LinkButton, Loaded, Menu, Notice, Page, Tabs } from '@/ui'
import { TenantKeys, TenantMembers } from './TenantAccess'
import { TenantCeiling } from './TenantCeiling'
import { TenantQuota } from './TenantQuota'
import { TenantRetention } from './TenantRetention'
import { TenantStateBadge } from './TenantStateBadge'

export function TenantPage(): ReactNode {
  const { id } = useParams<{ id: string }>()
  const query = useApi('/v1/admin/tenants/{tenant}', { path: { tenant: id } }, { refetchInterval: 10_000 })
  return (
    <Page
      title={query.data?.name ?? 'Tenant'}
      crumbs={[{ label: 'Tenants', href: '/admin/tenants' }]}
      description={<Id value={id} />}
      badge={query.data && <TenantStateBadge state={query.data.state} />}
      actions={query.data && query.data.state !== 'deleting' && <Actions tenant={query.data} />}
    >
      <Loaded query={query}>
        {({ state }) =>
          state === 'deleting' ? (
            <Notice tone="warn" title="This tenant is being deleted">
              It is gone once every host has removed its sandboxes and snapshots.
            </Notice>
          ) : (
            <>
              {state === 'suspended' && (
                <Notice tone="warn" title="This tenant is suspended">
                  Its credentials are refused and its sandboxes are paused.
                </Notice>
              )}
              <Tabs
                label="Tenant"
                tabs={[
                  {
                    id: 'quota',
                    label: 'Quota',
                    content: (
                      <>
                        <TenantQuota tenant={id} />
                        <TenantRetention tenant={id} />
                      </>
                    ),
                  },
                  { id: 'members', label: 'Members', content: <TenantMembers tenant={id} /> },
                  { id: 'keys', label: 'Keys', content: <TenantKeys tenant={id} /> },
                  { id: 'ceiling', label: 'Policy ceiling', content: <TenantCeiling tenant={id} /> },
                ]}
              />
            </>
          )
        }
      </Loaded>
    </Page>
  )
}

function Actions({ tenant }: { tenant: Schema<'Tenant'> }): ReactNode {
  const [, navigate] = useLocation()
  const params = { path: { tenant: tenant.id } }
  const invalidate = ['/v1/admin/tenants', '/v1/admin/quotas', 'session']
  const reinstate = useAction(() => api.POST('/v1/admin/tenants/{tenant}/reinstate', { params }), {
    invalidate,
    success: 'Reinstated. Its sandboxes stay paused until they are resumed.',
  })
  const suspend = (): unknown =>
    confirm({
      title: `Suspend ${tenant.name}?`,
      body: 'Its keys, tokens and members are refused at once, and its running sandboxes are paused. No data is lost.',
      action: 'Suspend',
      run: () => api.POST('/v1/admin/tenants/{tenant}/suspend', { params }),
      invalidate,
    })
  const remove = (): unknown =>
    confirm({
      title: `Delete ${tenant.name}?`,
      body: 'All of its sandboxes, snapshots, volumes, templates, secrets, usage and audit log are deleted, with the users who have no other tenant. This cannot be undone, so export its usage first.',
      action: 'Delete tenant',
      typeToConfirm: tenant.name,
      run: async () => {
        await api.DELETE('/v1/admin/tenants/{tenant}', { params })
        navigate('/admin/tenants')
      },
      invalidate: ['/v1/admin/quotas', 'session'],
      success: 'The tenant is being deleted',
    })
  return (
    <>
      <LinkButton icon={ChartColumn} href={`/admin/usage?tenant=${tenant.id}`}>
        Usage
      </LinkButton>
      <LinkButton icon={ScrollText} href={`/admin/audit?tenant=${tenant.id}`}>
        Audit log
      </LinkButton>
      {tenant.state === 'suspended' ? (
        <Button icon={Play} busy={reinstate.isPending} onClick={() => reinstate.mutate()}>
          Reinstate
        </Button>
      ) : (
        <Button icon={Pause} onClick={suspend}>
          Suspend
        </Button>
      )}
      <Menu label="More actions" items={[{ label: 'Delete tenant', icon: Trash2, danger: true, onSelect: remove }]} />
    </>
  )
}
