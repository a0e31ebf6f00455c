import { Building2, Plus } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { api, ok, usePaged, type Schema } from '@/api'
import { optionalNumber, useFields } from '@/lib/fields'
import { useNavigateIfMounted } from '@/lib/mounted'
import { useDebounced, useSearchParam } from '@/lib/search'
import { limits } from '@/pages/usage/quota'
import {
  Button,
  Card,
  Empty,
  Field,
  FormDialog,
  Input,
  Meter,
  openDialog,
  Page,
  PagedTable,
  SearchInput,
  Time,
  Toolbar,
  type Column,
} from '@/ui'
import { TenantStateBadge } from './TenantStateBadge'

function meterColumn(name: keyof Schema<'QuotaUse'>): Column<Schema<'TenantQuota'>> {
  const { label, format } = limits[name]
  return {
    header: label,
    width: '14%',
    wide: name !== 'sandboxes',
    cell: ({ used, quota }) => <Meter compact label={label} value={used[name]} max={quota[name]} format={format} />,
  }
}

const meters = (['sandboxes', 'vcpus', 'memory_mib', 'storage_mib'] as const).map(meterColumn)

export function Tenants(): ReactNode {
  const [search, setSearch] = useSearchParam('search')
  const wanted = useDebounced(search.trim()) || undefined
  const tenants = usePaged(
    '/v1/admin/quotas',
    { query: { search: wanted } },
    { refetchInterval: 10_000, keepPrevious: true },
  )
  return (
    <Page
      title="Tenants"
      description="Each has its own sandboxes, members, keys and limits."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => openDialog((close) => <CreateTenant onClose={close} />)}>
          Create tenant
        </Button>
      }
    >
      <Toolbar>
        <SearchInput label="Search tenants" placeholder="Search by name or id" value={search} onChange={setSearch} />
      </Toolbar>
      <Card flush>
        <PagedTable
          label="Tenants"
          list={tenants}
          rowKey={({ tenant }) => tenant.id}
          empty={<Empty icon={Building2} title={wanted ? 'No tenant matches' : 'No tenants yet'} />}
          columns={[
            {
              header: 'Name',
              cell: ({ tenant }) => (
                <Link className="strong wrap" href={`/admin/tenants/${tenant.id}`}>
                  {tenant.name}
                </Link>
              ),
            },
            { header: 'State', cell: ({ tenant }) => <TenantStateBadge state={tenant.state} /> },
            ...meters,
            { header: 'Created', wide: true, align: 'end', cell: ({ tenant }) => <Time value={tenant.created_at} /> },
          ]}
        />
      </Card>
    </Page>
  )
}

function CreateTenant({ onClose }: { onClose: () => void }): ReactNode {
  const navigate = useNavigateIfMounted()
  const { values, bind } = useFields({ name: '', sandboxes: '' })
  const create = async (): Promise<void> => {
    const body = { name: values.name.trim(), quota: { sandboxes: optionalNumber(values.sandboxes) } }
    navigate(`/admin/tenants/${(await ok(api.POST('/v1/admin/tenants', { body }))).id}`)
  }
  return (
    <FormDialog
      title="Create a tenant"
      description="Next you can set its other limits, and add an owner or a key."
      submitLabel="Create tenant"
      invalidate={['/v1/admin/quotas']}
      success="Tenant created"
      onSubmit={create}
      onClose={onClose}
    >
      <Field label="Name">
        <Input required maxLength={128} {...bind('name')} />
      </Field>
      <Field label="Most running sandboxes">
        <Input type="number" min={0} placeholder="No limit" {...bind('sandboxes')} />
      </Field>
    </FormDialog>
  )
}
