import { Flame } from 'lucide-react'
import { usePaged, type Schema } from '@/api'
import { formatMiB, formatNumber } from '@/lib/format'
import { Badge, Card, Empty, PagedTable } from '@/ui'

export function usePools() {
  return usePaged('/v1/pools', {}, { all: true, refetchInterval: 10_000 })
}

/** A tenant's own template hides a shared one of the same name, and that one's pools with it. */
export function poolsOf(template: Schema<'Template'>, pools: Schema<'OwnPool'>[]): Schema<'OwnPool'>[] {
  return pools.filter((pool) => pool.template.split(/[:@]/)[0] === template.name && (template.shared || !pool.shared))
}

export function PoolTable({ template }: { template?: Schema<'Template'> }) {
  const list = usePools()
  const usual = <span className="muted">Default</span>
  return (
    <Card flush>
      <PagedTable
        list={template ? { ...list, items: poolsOf(template, list.items) } : list}
        label="Warm pools"
        rowKey={(pool) => pool.id}
        empty={
          <Empty icon={Flame} title="No warm pool">
            A pool keeps machines booted and waiting, so that a sandbox starts sooner. A platform admin sets one up.
          </Empty>
        }
        columns={[
          {
            header: 'Template',
            cell: (pool) => (
              <span className="row">
                <span className="strong">{pool.template}</span>
                {pool.shared && <Badge tone="info">Shared</Badge>}
              </span>
            ),
          },
          { header: 'Runtime', wide: true, cell: (pool) => pool.runtime ?? usual },
          { header: 'vCPUs', wide: true, cell: (pool) => pool.vcpus ?? usual },
          { header: 'Memory', wide: true, cell: (pool) => (pool.memory_mib ? formatMiB(pool.memory_mib) : usual) },
          { header: 'Kept on each host', align: 'end', cell: (pool) => formatNumber(pool.minimum) },
          { header: 'Ready now', align: 'end', cell: (pool) => formatNumber(pool.ready) },
        ]}
      />
    </Card>
  )
}
