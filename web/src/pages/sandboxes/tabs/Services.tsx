import { ExternalLink, Globe, Link2, Lock, Plug } from 'lucide-react'
import { useState } from 'react'
import { api, invalidate, ok, useAction, useApi, useCan, usePaged, type Schema } from '@/api'
import { useSearchParam } from '@/lib/search'
import {
  Badge,
  Button,
  Card,
  confirm,
  CopyButton,
  Empty,
  Input,
  Loaded,
  Notice,
  PagedTable,
  Select,
  Table,
  Time,
} from '@/ui'
import { Actor } from '@/pages/audit/Actor'
import { LifetimeOptions } from '../CreateSandbox'

const ports = '/v1/sandboxes/{sandbox}/ports'

/** The page is the sandbox's own, so it gets no handle on this one, nor its address. */
function Address({ url }: { url: string | null | undefined }) {
  if (!url)
    return (
      <span className="muted">This installation has no domain for services. Use the port’s headers or a tunnel.</span>
    )
  return (
    <span className="service-address">
      <a className="mono truncate" href={url} target="_blank" rel="noopener noreferrer">
        {url}
      </a>
      <ExternalLink aria-hidden />
      <CopyButton text={url} label="Copy the address" />
    </span>
  )
}

export function Services({ sandbox }: { sandbox: string }) {
  const [port, setPort] = useSearchParam('port')
  const [typed, setTyped] = useState(port)
  const shared = useApi(ports, { path: { sandbox } })
  return (
    <div className="stack">
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault()
          setPort(typed)
        }}
      >
        <Input
          type="number"
          required
          min={1}
          max={65535}
          className="service-port"
          aria-label="Port"
          placeholder="Port"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button type="submit">Show address</Button>
        <span className="muted">
          Every TCP port has an address, which is private until you make a link or share it.
        </span>
      </form>
      {port && <PortCard key={port} path={{ sandbox, port: Number(port) }} />}
      <Card flush title="Public ports">
        <Loaded query={shared}>
          {({ items }) => (
            <Table
              label="Public ports"
              rows={items}
              rowKey={(item) => String(item.port)}
              empty={<Empty icon={Plug} title="No port is public" />}
              columns={[
                { header: 'Port', cell: (item) => item.port },
                {
                  header: 'Address',
                  cell: (item) => (item.public ? <Address url={item.url} /> : 'Closed by the tenant’s ceiling'),
                },
                { header: 'Shared by', wide: true, cell: (item) => item.shared_by && <Actor actor={item.shared_by} /> },
                { header: 'Since', wide: true, cell: (item) => <Time value={item.shared_at ?? null} /> },
                {
                  header: 'Actions',
                  hideHeader: true,
                  align: 'end',
                  cell: (item) => (
                    <Button
                      size="sm"
                      aria-label={`Manage port ${item.port}`}
                      onClick={() => setPort(String(item.port))}
                    >
                      Manage
                    </Button>
                  ),
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </div>
  )
}

interface PortPath {
  path: { sandbox: string; port: number }
}

function PortCard({ path }: PortPath) {
  const can = useCan()
  const query = useApi('/v1/sandboxes/{sandbox}/ports/{port}', { path })
  const toggle = ({ shared_at }: Schema<'Port'>) =>
    confirm({
      title: `Make port ${path.port} ${shared_at ? 'private' : 'public'}?`,
      body: shared_at
        ? 'Visitors with no link or credential are cut off.'
        : 'Anyone who knows its address can then reach it, with no credential.',
      action: shared_at ? 'Make private' : 'Make public',
      run: async () => {
        await (shared_at
          ? api.DELETE('/v1/sandboxes/{sandbox}/ports/{port}/share', { params: { path } })
          : api.PUT('/v1/sandboxes/{sandbox}/ports/{port}/share', { params: { path } }))
        await invalidate(ports)
      },
    })
  return (
    <Card title={`Port ${path.port}`}>
      <Loaded query={query}>
        {(port) => (
          <div className="stack">
            <div className="row">
              <Badge tone={port.public ? 'warn' : 'neutral'}>{port.public ? 'Public' : 'Private'}</Badge>
              <Address url={port.url} />
              <span className="spacer" />
              {can('ports:share') && (
                <Button icon={port.shared_at ? Lock : Globe} onClick={() => void toggle(port)}>
                  {port.shared_at ? 'Make private' : 'Make public'}
                </Button>
              )}
            </div>
            {can('ports:connect') && port.url && <Links path={path} />}
          </div>
        )}
      </Loaded>
    </Card>
  )
}

function Links({ path }: PortPath) {
  const [seconds, setSeconds] = useState('900')
  const links = usePaged('/v1/sandboxes/{sandbox}/ports/{port}/links', { path })
  const create = useAction(
    () =>
      ok(
        api.POST('/v1/sandboxes/{sandbox}/ports/{port}/links', {
          params: { path },
          body: { ttl_seconds: Number(seconds) },
        }),
      ),
    { invalidate: [ports] },
  )
  const revoke = (link: string) =>
    confirm({
      title: 'Revoke this link?',
      body: 'Whoever came in by it is cut off.',
      action: 'Revoke',
      run: async () => {
        await api.DELETE('/v1/sandboxes/{sandbox}/ports/{port}/links/{link}', { params: { path: { ...path, link } } })
        if (create.data?.id === link) create.reset()
        await links.refetch()
      },
    })
  return (
    <>
      <div className="row">
        <Button variant="primary" icon={Link2} busy={create.isPending} onClick={() => create.mutate(undefined)}>
          Make a link
        </Button>
        <span className="muted">that works for</span>
        <Select
          className="service-port"
          aria-label="The link works for"
          value={seconds}
          onChange={(event) => setSeconds(event.target.value)}
        >
          <LifetimeOptions />
        </Select>
      </div>
      {create.data && (
        <Notice tone="ok" title="Open or copy the link now. It is shown only once.">
          <Address url={create.data.url} />
        </Notice>
      )}
      {(links.items.length > 0 || links.error) && (
        <PagedTable
          list={links}
          label="Links"
          rowKey={(link) => link.id}
          empty={null}
          columns={[
            { header: 'Link made by', cell: (link) => <Actor actor={link.created_by} /> },
            { header: 'Made', wide: true, cell: (link) => <Time value={link.created_at} /> },
            { header: 'Expires', cell: (link) => <Time value={link.expires_at} /> },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (link) => (
                <Button size="sm" onClick={() => void revoke(link.id)}>
                  Revoke
                </Button>
              ),
            },
          ]}
        />
      )}
    </>
  )
}
