import { Plus, SearchX } from 'lucide-react'
import { useDeferredValue, useMemo, useState } from 'react'
import { useLocation } from 'wouter'
import { useCan, type Schema } from '@/api'
import { formatNumber } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import { FirstUse } from '@/pages/start/FirstUse'
import {
  Button,
  Card,
  Empty,
  ErrorState,
  Loading,
  Page,
  Reconnecting,
  SearchInput,
  Segmented,
  Select,
  Toolbar,
} from '@/ui'
import { CreateSandbox } from './CreateSandbox'
import { groupOf, matcher } from './filter'
import { SandboxTable } from './SandboxTable'
import { useLiveSandboxes } from './useLiveSandboxes'

export function SandboxList() {
  const { sandboxes, state, error } = useLiveSandboxes()
  const [creating, setCreating] = useState(false)
  return (
    <Page
      title="Sandboxes"
      fill={sandboxes !== undefined && sandboxes.length > 0}
      badge={sandboxes && state === 'connecting' && <Reconnecting />}
      actions={
        useCan()('sandboxes:write') && (
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New sandbox
          </Button>
        )
      }
    >
      {error && (state === 'failed' || !sandboxes) ? (
        <ErrorState error={error} retry={() => location.reload()} />
      ) : !sandboxes ? (
        <Loading label="Loading sandboxes" rows={8} />
      ) : sandboxes.length === 0 ? (
        <FirstUse />
      ) : (
        <Filtered sandboxes={sandboxes} />
      )}
      {creating && <CreateSandbox onClose={() => setCreating(false)} />}
    </Page>
  )
}

function Filtered({ sandboxes }: { sandboxes: Schema<'SandboxSummary'>[] }) {
  const [, navigate] = useLocation()
  const [search, setSearch] = useSearchParam('q')
  const [group, setGroup] = useSearchParam('state')
  const [template, setTemplate] = useSearchParam('template')
  const [runtime, setRuntime] = useSearchParam('runtime')
  const words = useDeferredValue(search)
  const matching = useMemo(
    () =>
      sandboxes
        .filter((sandbox) => (!template || sandbox.template === template) && (!runtime || sandbox.runtime === runtime))
        .filter(matcher(words)),
    [sandboxes, template, runtime, words],
  )
  const rows = useMemo(
    () => (group ? matching.filter((sandbox) => groupOf(sandbox) === group) : matching),
    [matching, group],
  )
  const counted = (value: string, label: string) => ({
    value,
    label: `${label} ${formatNumber(matching.filter((sandbox) => !value || groupOf(sandbox) === value).length)}`,
  })
  const choices = (field: 'template' | 'runtime', chosen: string) =>
    [...new Set([chosen, ...sandboxes.map((sandbox) => sandbox[field])])]
      .filter((value) => value !== '')
      .sort()
      .map((value) => <option key={value}>{value}</option>)

  return (
    <>
      <Toolbar>
        <SearchInput
          label="Search sandboxes"
          placeholder="Id, template or label=value"
          value={search}
          onChange={setSearch}
        />
        <Segmented
          label="State"
          value={group}
          onChange={setGroup}
          options={[
            counted('', 'All'),
            counted('running', 'Running'),
            counted('paused', 'Paused'),
            counted('failed', 'In trouble'),
          ]}
        />
        <span className="spacer" />
        <Select aria-label="Template" value={template} onChange={(event) => setTemplate(event.target.value)}>
          <option value="">Any template</option>
          {choices('template', template)}
        </Select>
        <Select aria-label="Runtime" value={runtime} onChange={(event) => setRuntime(event.target.value)}>
          <option value="">Any runtime</option>
          {choices('runtime', runtime)}
        </Select>
      </Toolbar>
      {rows.length > 0 ? (
        <SandboxTable key={[words, group, template, runtime].join('\n')} rows={rows} />
      ) : (
        <Card>
          <Empty
            icon={SearchX}
            title="No sandbox matches"
            action={<Button onClick={() => navigate('/sandboxes')}>Clear filters</Button>}
          />
        </Card>
      )}
    </>
  )
}
