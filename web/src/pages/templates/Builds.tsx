import { CircleStop, Hammer } from 'lucide-react'
import { Link, useParams } from 'wouter'
import { api, apiUrl, invalidate, useApi, useCan, useEventStream, usePaged, type Schema } from '@/api'
import { capitalize, formatBytes, formatMillis, sentence } from '@/lib/format'
import {
  Badge,
  Button,
  Card,
  confirm,
  Empty,
  ErrorNotice,
  LinkButton,
  Loaded,
  Notice,
  Page,
  PagedTable,
  Time,
} from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { LogView, useLog } from '../logs/LogView'
import { Actor } from '@/pages/audit/Actor'
import '../sandboxes/sandboxes.css'

type Build = Schema<'Build'>

const tones = { queued: 'neutral', running: 'info', succeeded: 'ok', failed: 'danger', cancelled: 'neutral' } as const

function BuildState({ state }: Build) {
  return (
    <Badge tone={tones[state]} dot>
      {capitalize(state)}
    </Badge>
  )
}

function durationOf({ started_at, ended_at }: Build): string | undefined {
  return started_at && ended_at ? formatMillis(Date.parse(ended_at) - Date.parse(started_at)) : undefined
}

export function BuildTable({ template }: { template?: string }) {
  const list = usePaged('/v1/builds', { query: { template } }, { refetchInterval: 5000 })
  return (
    <Card flush>
      <PagedTable
        list={list}
        label="Builds"
        rowKey={(build) => build.id}
        empty={
          <Empty icon={Hammer} title="No builds">
            A build is kept for 30 days after its end.
          </Empty>
        }
        columns={[
          {
            header: 'Build',
            cell: (build) => (
              <Link href={`/builds/${build.id}`} className="strong">
                {build.template}@{build.version}
              </Link>
            ),
          },
          { header: 'State', cell: (build) => <BuildState {...build} /> },
          { header: 'Tags', wide: true, cell: (build) => build.tags.join(', ') },
          { header: 'Started by', wide: true, cell: (build) => <Actor actor={build.created_by} /> },
          { header: 'Took', wide: true, align: 'end', cell: durationOf },
          { header: 'Created', cell: (build) => <Time value={build.created_at} /> },
        ]}
      />
    </Card>
  )
}

export function BuildPage() {
  const { id } = useParams<{ id: string }>()
  const writable = useCan()('templates:write')
  const params = { path: { build: id } }
  const query = useApi('/v1/builds/{build}', params)
  const build = query.data
  const cancel = () =>
    confirm({
      title: 'Cancel this build?',
      body: 'No version is published, and the tags stay where they are.',
      action: 'Cancel build',
      run: async () => {
        await api.POST('/v1/builds/{build}/cancel', { params })
        await invalidate('/v1/builds')
      },
    })
  return (
    <Page
      title={build ? `${build.template}@${build.version}` : 'Build'}
      crumbs={[
        { label: 'Templates', href: '/templates' },
        { label: 'Builds', href: '/templates?tab=builds' },
      ]}
      badge={build && <BuildState {...build} />}
      description={
        build && (
          <>
            Started <Time value={build.created_at} /> by <Actor actor={build.created_by} />
            {durationOf(build) && `, and took ${durationOf(build)}`}
          </>
        )
      }
      actions={
        build?.state === 'succeeded' ? (
          <LinkButton href={`/templates/${build.template}`}>Open the template</LinkButton>
        ) : (
          build?.ended_at === null &&
          writable && (
            <Button icon={CircleStop} onClick={() => void cancel()}>
              Cancel build
            </Button>
          )
        )
      }
    >
      <Loaded query={query}>{(loaded) => <BuildLog key={loaded.id} build={loaded} />}</Loaded>
    </Page>
  )
}

function BuildLog({ build }: { build: Build }) {
  const [lines, update] = useLog()
  const stream = useEventStream<Schema<'BuildLogEvent'>>(
    apiUrl('/v1/builds/{build}/logs', { path: { build: build.id } }),
    (events) => {
      update((log) => {
        for (const event of events) {
          if (event.lost_bytes) log.append('note', `${formatBytes(event.lost_bytes)} of the log was not kept.\n`)
          if (event.data) log.append('output', event.data)
        }
      })
      if (build.state === 'queued' || events.some((event) => event.type === 'end'))
        void invalidate('/v1/builds', '/v1/templates')
    },
  )
  return (
    <>
      {build.state === 'failed' && build.error && (
        <Notice tone="danger" title="The build failed">
          <Untrusted text={sentence(build.error.detail)} />
        </Notice>
      )}
      {stream.state === 'failed' && stream.error && <ErrorNotice error={stream.error} />}
      <Card flush title="Log">
        <LogView
          label="Build log"
          lines={lines}
          empty={build.state === 'queued' ? 'Waiting for a builder…' : 'No output.'}
        />
      </Card>
    </>
  )
}
