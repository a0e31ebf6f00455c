import { Flame, Pencil, Plus, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, usePaged, type Schema } from '@/api'
import { optionalNumber, useFields } from '@/lib/fields'
import { formatMiB, formatNumber, plural } from '@/lib/format'
import { runtimes } from '@/pages/sandboxes/runtimes'
import {
  Button,
  Card,
  confirm,
  Empty,
  Field,
  FormDialog,
  Input,
  Menu,
  openDialog,
  Page,
  PagedTable,
  Select,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { TenantSelect, useTenantName } from './TenantSelect'

type Pool = Schema<'Pool'>

const path = '/v1/admin/pools'

function edit(pool?: Pool): void {
  openDialog((close) => <EditPool pool={pool} onClose={close} />)
}

function shape({ runtime, vcpus, memory_mib, disk_mib }: Pool): string {
  const parts = [
    runtime,
    vcpus && plural(vcpus, 'vCPU'),
    memory_mib && formatMiB(memory_mib),
    disk_mib && `${formatMiB(disk_mib)} disk`,
  ]
  return parts.filter(Boolean).join(' · ') || 'Default'
}

export function Pools(): ReactNode {
  const pools = usePaged(path, undefined, { refetchInterval: 3000 })
  const tenantName = useTenantName()
  const remove = ({ id, template }: Pool): unknown =>
    confirm({
      title: `Delete the pool of ${template}?`,
      body: 'Its waiting machines are removed, so new sandboxes start more slowly. Those that came from it run on.',
      action: 'Delete',
      run: () => api.DELETE(`${path}/{pool}`, { params: { path: { pool: id } } }),
      invalidate: [path],
      success: 'Pool deleted',
    })
  return (
    <Page
      title="Warm pools"
      description="Machines that are booted ahead, so that a create only has to take one."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => edit()}>
          Create pool
        </Button>
      }
    >
      <Card flush>
        <PagedTable
          label="Warm pools"
          list={pools}
          rowKey={({ id }) => id}
          empty={
            <Empty icon={Flame} title="No warm pools">
              Every sandbox boots when it is created.
            </Empty>
          }
          columns={[
            {
              header: 'Template',
              cell: ({ template, problem }) => (
                <>
                  <strong className="wrap">{template}</strong>
                  {problem && (
                    <p className="field-error wrap">
                      <Untrusted text={problem} />
                    </p>
                  )}
                </>
              ),
            },
            {
              header: 'Tenant',
              wide: true,
              cell: ({ tenant }) => <span className="truncate">{tenant ? tenantName(tenant) : 'Shared'}</span>,
            },
            { header: 'Runtime and size', wide: true, cell: shape },
            { header: 'Per host', align: 'end', cell: ({ minimum }) => formatNumber(minimum) },
            { header: 'Ready', align: 'end', cell: ({ ready }) => formatNumber(ready) },
            { header: 'Taken', wide: true, align: 'end', cell: ({ taken }) => formatNumber(taken) },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (pool) => (
                <Menu
                  label={`Actions for ${pool.template}`}
                  items={[
                    { label: 'Resize', icon: Pencil, onSelect: () => edit(pool) },
                    { label: 'Delete', icon: Trash2, danger: true, onSelect: () => remove(pool) },
                  ]}
                />
              ),
            },
          ]}
        />
      </Card>
    </Page>
  )
}

function EditPool({ pool, onClose }: { pool?: Pool; onClose: () => void }): ReactNode {
  const { values, bind } = useFields({
    template: 'base',
    tenant: '',
    runtime: '',
    vcpus: '',
    memory: '',
    disk: '',
    minimum: String(pool?.minimum ?? 2),
  })
  const minimum = Number(values.minimum)
  const save = (): Promise<unknown> =>
    pool
      ? api.PATCH(`${path}/{pool}`, { params: { path: { pool: pool.id } }, body: { minimum } })
      : api.POST(path, {
          body: {
            minimum,
            template: values.template.trim(),
            tenant: values.tenant || undefined,
            runtime: runtimes.find((runtime) => runtime === values.runtime),
            vcpus: optionalNumber(values.vcpus),
            memory_mib: optionalNumber(values.memory),
            disk_mib: optionalNumber(values.disk),
          },
        })
  const size = { type: 'number', min: 1, placeholder: 'Default' }
  return (
    <FormDialog
      title={pool ? `Resize the pool of ${pool.template}` : 'Create a warm pool'}
      description={!pool && 'A create takes from it when template, runtime and size all match.'}
      submitLabel={pool ? 'Save' : 'Create pool'}
      invalidate={[path]}
      success="Pool saved"
      onSubmit={save}
      onClose={onClose}
    >
      {!pool && (
        <div className="grid-2">
          <Field label="Template">
            <Input required {...bind('template')} />
          </Field>
          <Field label="Whose template">
            <TenantSelect none="Shared" {...bind('tenant')} />
          </Field>
          <Field label="Runtime">
            <Select {...bind('runtime')}>
              <option value="">Default</option>
              {runtimes.map((runtime) => (
                <option key={runtime}>{runtime}</option>
              ))}
            </Select>
          </Field>
          <Field label="vCPUs">
            <Input {...size} {...bind('vcpus')} />
          </Field>
          <Field label="Memory (MiB)">
            <Input {...size} {...bind('memory')} />
          </Field>
          <Field label="Disk (MiB)">
            <Input {...size} {...bind('disk')} />
          </Field>
        </div>
      )}
      <Field label="Machines on each host" hint="As far as a host has room to spare. 0 turns the pool off.">
        <Input type="number" required min={0} max={1000} {...bind('minimum')} />
      </Field>
    </FormDialog>
  )
}
