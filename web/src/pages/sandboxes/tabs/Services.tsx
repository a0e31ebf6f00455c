import { ExternalLink, Globe, Link2, Lock, Plug } from 'lucide-react'
import { useState } from 'react'
import { api, invalidate, ok, useAction, useApi, useCan, useMe, usePaged } from '@/api'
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
import { LifetimeOptions, lifetimes } from '../lifetimes'

const ports = '/v1/sandboxes/{sandbox}/ports'
/** The number under which all ports are shared at once. It has no address and no links. */
const everyPort = 0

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
  const can = useCan()
  const [port, setPort] = useSearchParam('port')
  const [typed, setTyped] = useState(port)
  const shared = useApi(ports, { path: { sandbox } })
  const allShared = shared.data?.items.some((item) => item.port === everyPort) ?? false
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
          Every TCP port has an address{allShared ? '.' : ', which is private until you make a link or share it.'}
        </span>
      </form>
      {port && <PortCard key={port} path={{ sandbox, port: Number(port) }} allShared={allShared} />}
      <Card flush title="Public ports">
        <Loaded query={shared}>
          {({ items }) => (
            <Table
              label="Public ports"
              rows={items}
              rowKey={(item) => String(item.port)}
              empty={<Empty icon={Plug} title="No port is public" />}
              columns={[
                { header: 'Port', cell: (item) => (item.port === everyPort ? 'Every port' : item.port) },
                {
                  header: 'Address',
                  cell: (item) =>
                    !item.public ? (
                      'Closed by the tenant’s ceiling'
                    ) : item.port === everyPort ? (
                      'Each at its own address'
                    ) : (
                      <Address url={item.url} />
                    ),
                },
                { header: 'Shared by', wide: true, cell: (item) => item.shared_by && <Actor actor={item.shared_by} /> },
                { header: 'Since', wide: true, cell: (item) => <Time value={item.shared_at ?? null} /> },
                {
                  header: 'Actions',
                  hideHeader: true,
                  align: 'end',
                  cell: (item) =>
                    item.port === everyPort ? (
                      can('ports:share') && (
                        <Button
                          size="sm"
                          icon={Lock}
                          aria-label="Make private: every port"
                          onClick={() => void toggleShare({ sandbox, port: everyPort }, true)}
                        >
                          Make private
                        </Button>
                      )
                    ) : (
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

function toggleShare(path: PortPath['path'], shared: boolean): Promise<boolean> {
  const every = path.port === everyPort
  return confirm({
    title: `Make ${every ? 'every port' : `port ${path.port}`} ${shared ? 'private' : 'public'}?`,
    body: shared
      ? `Visitors with no link or credential are cut off${every ? ', except from a port that is also shared by itself' : ''}.`
      : 'Anyone who knows its address can then reach it, with no credential.',
    action: shared ? 'Make private' : 'Make public',
    run: async () => {
      await (shared
        ? api.DELETE('/v1/sandboxes/{sandbox}/ports/{port}/share', { params: { path } })
        : api.PUT('/v1/sandboxes/{sandbox}/ports/{port}/share', { params: { path } }))
      await invalidate(ports)
    },
  })
}

/** While all ports are shared, none can be made private alone. */
function PortCard({ path, allShared }: PortPath & { allShared: boolean }) {
  const can = useCan()
  const query = useApi('/v1/sandboxes/{sandbox}/ports/{port}', { path })
  return (
    <Card title={`Port ${path.port}`}>
      <Loaded query={query}>
        {(port) => (
          <div className="stack">
            <div className="row">
              <Badge tone={port.public ? 'warn' : 'neutral'}>{port.public ? 'Public' : 'Private'}</Badge>
              <Address url={port.url} />
              <span className="spacer" />
              {can('ports:share') && !allShared && (
                <Button icon={port.shared_at ? Lock : Globe} onClick={() => void toggleShare(path, !!port.shared_at)}>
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

/** A link cannot outlive the session. One with no time of its own, here 0, is cut to fit. */
function linkLifetimes(sessionEnd: string | null): typeof lifetimes {
  const fitting = lifetimes.filter(({ seconds }) => !sessionEnd || Date.now() + seconds * 1000 < Date.parse(sessionEnd))
  return fitting.length > 0 ? fitting : [{ seconds: 0, label: 'this session' }]
}

function Links({ path }: PortPath) {
  const choices = linkLifetimes(useMe().expires_at)
  const [wanted, setWanted] = useState(900)
  const seconds = choices.findLast((choice) => choice.seconds <= wanted)?.seconds
  const links = usePaged('/v1/sandboxes/{sandbox}/ports/{port}/links', { path })
  const create = useAction(
    () =>
      ok(
        api.POST('/v1/sandboxes/{sandbox}/ports/{port}/links', {
          params: { path },
          body: { ttl_seconds: seconds || undefined },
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
          onChange={(event) => setWanted(Number(event.target.value))}
        >
          <LifetimeOptions choices={choices} />
        </Select>
        <span className="muted">or until you sign out.</span>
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
