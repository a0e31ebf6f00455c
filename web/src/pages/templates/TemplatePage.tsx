import { Layers, Play, ScrollText, Settings2, Tag, Trash2, X } from 'lucide-react'
import { useState } from 'react'
import { useLocation, useParams } from 'wouter'
import { api, invalidate, useApi, useCan, usePaged, type Schema } from '@/api'
import { formatBytes } from '@/lib/format'
import {
  Badge,
  Button,
  Card,
  confirm,
  Details,
  Dialog,
  Empty,
  Field,
  FormDialog,
  Input,
  Loaded,
  Menu,
  Page,
  PagedTable,
  Tabs,
  Time,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { Rules } from '../policy/PolicySummary'
import { CreateSandbox } from '../sandboxes/CreateSandbox'
import { BuildTable } from './Builds'
import { NewBuild } from './NewBuild'
import { PoolTable } from './pools'

export function TemplatePage() {
  const { name } = useParams<{ name: string }>()
  const [, navigate] = useLocation()
  const can = useCan()
  const [starting, setStarting] = useState(false)
  const params = { path: { template: name } }
  const query = useApi('/v1/templates/{template}', params)
  const editable = query.data?.owned === true && can('templates:write')
  const remove = () =>
    confirm({
      title: `Delete the template ${name}?`,
      body: 'Every version is deleted, and its builds are cancelled. Its sandboxes and snapshots go on working.',
      action: 'Delete',
      typeToConfirm: name,
      run: async () => {
        await api.DELETE('/v1/templates/{template}', { params })
        navigate('/templates')
        await invalidate('/v1/templates')
      },
    })
  return (
    <Page
      title={name}
      crumbs={[{ label: 'Templates', href: '/templates' }]}
      badge={query.data?.shared && <Badge tone="info">Shared</Badge>}
      actions={
        <>
          {query.data?.tags.latest !== undefined && can('sandboxes:write') && (
            <Button icon={Play} onClick={() => setStarting(true)}>
              Start a sandbox
            </Button>
          )}
          {editable && <NewBuild template={name} />}
          {editable && (
            <Menu
              label="More actions"
              items={[{ label: 'Delete', icon: Trash2, danger: true, onSelect: () => void remove() }]}
            />
          )}
        </>
      }
    >
      <Loaded query={query}>
        {(template) => (
          <Tabs
            label="Template"
            tabs={[
              { id: 'versions', label: 'Versions', content: <Versions template={name} editable={editable} /> },
              template.owned && { id: 'builds', label: 'Builds', content: <BuildTable template={name} /> },
              { id: 'pools', label: 'Warm pools', content: <PoolTable template={template} /> },
            ]}
          />
        )}
      </Loaded>
      {starting && <CreateSandbox template={name} onClose={() => setStarting(false)} />}
    </Page>
  )
}

interface VersionDialogProps {
  path: { template: string; version: number }
  onClose: () => void
}

function Versions({ template, editable }: { template: string; editable: boolean }) {
  const [, navigate] = useLocation()
  const can = useCan()
  const [open, setOpen] = useState<{ dialog: 'start' | 'tag' | 'defaults'; version: number }>()
  const list = usePaged('/v1/templates/{template}/versions', { path: { template } })
  const ask = (title: string, body: string, action: string, call: () => Promise<unknown>) =>
    void confirm({ title, body, action, run: () => call().then(() => invalidate('/v1/templates')) })
  const untag = (tag: string) =>
    ask(`Remove the tag ${tag}?`, `A request for ${template}:${tag} will fail. The version stays.`, 'Remove', () =>
      api.DELETE('/v1/templates/{template}/tags/{tag}', { params: { path: { template, tag } } }),
    )
  const remove = (version: number) => {
    const last = list.items.length === 1 && !list.hasMore
    const goes = last ? 'It is the only one, so the template goes with it.' : 'Its tags go with it.'
    ask(`Delete version ${version}?`, `${goes} Its sandboxes and snapshots go on working.`, 'Delete', async () => {
      await api.DELETE('/v1/templates/{template}/versions/{version}', { params: { path: { template, version } } })
      if (last) navigate('/templates')
    })
  }

  const actions = ({ version, tags, build }: Schema<'TemplateVersion'>) => (
    <Menu
      label={`Actions for version ${version}`}
      items={[
        can('sandboxes:write') && {
          label: 'Start a sandbox',
          icon: Play,
          onSelect: () => setOpen({ dialog: 'start', version }),
        },
        { label: 'Show defaults', icon: Settings2, onSelect: () => setOpen({ dialog: 'defaults', version }) },
        build !== undefined && {
          label: 'Show build log',
          icon: ScrollText,
          onSelect: () => navigate(`/builds/${build}`),
        },
        editable && {
          label: 'Add a tag',
          icon: Tag,
          divided: true,
          onSelect: () => setOpen({ dialog: 'tag', version }),
        },
        ...tags.map((tag) => editable && { label: `Remove the tag ${tag}`, icon: X, onSelect: () => untag(tag) }),
        editable && { label: 'Delete', icon: Trash2, danger: true, onSelect: () => remove(version) },
      ]}
    />
  )
  const close = () => setOpen(undefined)
  return (
    <Card flush>
      <PagedTable
        list={list}
        label="Versions"
        rowKey={({ version }) => String(version)}
        empty={
          <Empty icon={Layers} title="No versions">
            A version appears when a build succeeds.
          </Empty>
        }
        columns={[
          { header: 'Version', cell: ({ version }) => <span className="strong">v{version}</span> },
          {
            header: 'Tags',
            cell: ({ tags }) => (
              <span className="row">
                {tags.map((tag) => (
                  <Badge key={tag} tone="accent">
                    {tag}
                  </Badge>
                ))}
              </span>
            ),
          },
          {
            header: 'Digest',
            wide: true,
            cell: ({ digest }) => (
              <span className="mono muted" title={digest}>
                {digest.slice(0, 19)}
              </span>
            ),
          },
          { header: 'Size', align: 'end', cell: ({ size_bytes }) => formatBytes(size_bytes) },
          { header: 'Built', wide: true, cell: ({ created_at }) => <Time value={created_at} /> },
          { header: 'Actions', hideHeader: true, align: 'end', cell: actions },
        ]}
      />
      {open?.dialog === 'start' && <CreateSandbox template={`${template}@${open.version}`} onClose={close} />}
      {open?.dialog === 'tag' && <TagDialog path={{ template, version: open.version }} onClose={close} />}
      {open?.dialog === 'defaults' && <DefaultsDialog path={{ template, version: open.version }} onClose={close} />}
    </Card>
  )
}

function TagDialog({ path: { template, version }, onClose }: VersionDialogProps) {
  const [tag, setTag] = useState('')
  const save = async () => {
    await api.PUT('/v1/templates/{template}/tags/{tag}', {
      params: { path: { template, tag: tag.trim() } },
      body: { version },
    })
    await invalidate('/v1/templates')
  }
  return (
    <FormDialog title={`Tag version ${version}`} submitLabel="Add tag" onSubmit={save} onClose={onClose}>
      <Field
        label="Tag"
        hint="Letters, digits, dots, dashes and underscores. If another version has this tag, it moves here."
      >
        <Input
          mono
          required
          pattern="\s*\w[\w.\-]{0,62}\s*"
          placeholder="stable"
          value={tag}
          onChange={(event) => setTag(event.target.value)}
        />
      </Field>
    </FormDialog>
  )
}

function DefaultsDialog({ path, onClose }: VersionDialogProps) {
  const query = useApi('/v1/templates/{template}/versions/{version}', { path })
  const text = (value: string | undefined) => (value ? <Untrusted text={value} exact /> : undefined)
  return (
    <Dialog title={`Defaults of version ${path.version}`} size="wide" onClose={onClose}>
      <Loaded query={query}>
        {({ defaults = {}, requires }) => (
          <Details
            items={[
              ['User', text(defaults.user)],
              ['Working folder', text(defaults.workdir)],
              ['Start command', text(defaults.start_command)],
              ['Readiness check', text(defaults.ready_command)],
              ['Requires', text(requires.join(', '))],
              [
                'Environment',
                <Rules key="env" rules={Object.entries(defaults.env ?? {}).map((variable) => variable.join('='))} />,
              ],
            ]}
          />
        )}
      </Loaded>
    </Dialog>
  )
}
