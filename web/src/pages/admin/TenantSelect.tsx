import { useMemo, type ComponentProps, type ReactNode } from 'react'
import { useMe, usePaged, type Schema } from '@/api'
import { Select } from '@/ui'

function useTenants(): Schema<'Tenant'>[] {
  return usePaged('/v1/admin/tenants', { query: { limit: 1000 } }, { all: true, enabled: useMe().admin }).items
}

/** Gives a tenant's name, or its id while that is not known. */
export function useTenantName(): (id: string) => string {
  const tenants = useTenants()
  const names = useMemo(() => new Map(tenants.map(({ id, name }) => [id, name])), [tenants])
  return (id) => names.get(id) ?? id
}

/** `none` labels the choice of no tenant. */
export function TenantSelect({ none, ...rest }: ComponentProps<'select'> & { none: string }): ReactNode {
  const tenants = useTenants().toSorted((a, b) => a.name.localeCompare(b.name))
  return (
    <Select {...rest}>
      <option value="">{none}</option>
      {tenants.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </Select>
  )
}
