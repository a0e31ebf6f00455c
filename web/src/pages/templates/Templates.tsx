import { Layers } from 'lucide-react'
import { Link } from 'wouter'
import { usePaged } from '@/api'
import { formatNumber } from '@/lib/format'
import { Badge, Card, Empty, Page, PagedTable, Tabs, Time } from '@/ui'
import { Labels } from '../sandboxes/parts'
import { BuildTable } from './Builds'
import { NewBuild } from './NewBuild'
import { poolsOf, PoolTable, usePools } from './pools'

export function Templates() {
  return (
    <Page title="Templates" description="The images that sandboxes start from." actions={<NewBuild />}>
      <Tabs
        label="Templates"
        tabs={[
          { id: 'templates', label: 'Templates', content: <TemplateTable /> },
          { id: 'builds', label: 'Builds', content: <BuildTable /> },
          { id: 'pools', label: 'Warm pools', content: <PoolTable /> },
        ]}
      />
    </Page>
  )
}

function TemplateTable() {
  const list = usePaged('/v1/templates')
  const pools = usePools().items
  return (
    <Card flush>
      <PagedTable
        list={list}
        label="Templates"
        rowKey={(template) => template.name}
        empty={<Empty icon={Layers} title="No templates" />}
        columns={[
          {
            header: 'Name',
            cell: (template) => (
              <span className="row">
                <Link href={`/templates/${template.name}`} className="strong">
                  {template.name}
                </Link>
                {template.shared && <Badge tone="info">Shared</Badge>}
              </span>
            ),
          },
          {
            header: 'Tags',
            cell: ({ tags }) => (
              <Labels labels={Object.fromEntries(Object.entries(tags).map(([tag, version]) => [tag, `v${version}`]))} />
            ),
          },
          {
            header: 'Warm pool',
            wide: true,
            cell: (template) => {
              const own = poolsOf(template, pools)
              return own.length > 0 ? (
                `${formatNumber(own.reduce((sum, pool) => sum + pool.ready, 0))} ready`
              ) : (
                <span className="muted">None</span>
              )
            },
          },
          { header: 'Created', wide: true, cell: (template) => <Time value={template.created_at} /> },
        ]}
      />
    </Card>
  )
}
