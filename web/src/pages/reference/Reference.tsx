import './reference.css'

import { ChevronRight, Download, SearchX } from 'lucide-react'
import { useEffect, useMemo, useRef, type ReactNode } from 'react'
import { Link } from 'wouter'
import { useApi } from '@/api'
import { capitalize } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import { Badge, Card, CodeBlock, Empty, LinkButton, Loaded, Page, SearchInput, type Tone } from '@/ui'
import { FieldRow, Fields } from './Fields'
import { Prose } from './Prose'
import { curlExample, operationsOf, resolve, type Body, type Operation, type Spec } from './spec'

const methodTones: Record<string, Tone> = { GET: 'info', POST: 'ok', PUT: 'warn', PATCH: 'warn', DELETE: 'danger' }

const callers: Record<string, string> = {
  admin: 'For a platform admin.',
  anyone: 'For any credential.',
  tenant: 'For any credential of a tenant.',
  session: 'For a signed-in user.',
}

export function Reference(): ReactNode {
  const spec = useApi('/openapi.json')
  return (
    <Page
      title="API reference"
      description="The API of this installation, which is all that the dashboard uses."
      actions={
        <LinkButton icon={Download} download="openapi.json" href="/openapi.json">
          OpenAPI document
        </LinkButton>
      }
    >
      <Loaded query={spec}>{(document) => <Contents spec={document as unknown as Spec} />}</Loaded>
    </Page>
  )
}

function Contents({ spec }: { spec: Spec }): ReactNode {
  const operations = useMemo(() => operationsOf(spec), [spec])
  const [search, setSearch] = useSearchParam('search')
  const [chosen] = useSearchParam('group')
  const group = spec.tags.find(({ name }) => name === chosen)
  const words = search.toLowerCase().split(/\s+/).filter(Boolean)
  const matches = ({ method, path, summary, operationId }: Operation): boolean =>
    words.every((word) => `${method} ${path} ${summary} ${operationId}`.toLowerCase().includes(word))
  const shown = operations.filter(words.length > 0 ? matches : ({ tags }) => tags.includes(chosen))
  const current = (name?: string) => (words.length === 0 && group?.name === name ? 'page' : undefined)
  return (
    <div className="reference">
      <div className="stack-sm">
        <div>
          <SearchInput label="Search operations" placeholder="Search" value={search} onChange={setSearch} />
        </div>
        <nav aria-label="Groups of operations" className="nav-section">
          <Link href="/reference" aria-current={current()}>
            Introduction
          </Link>
          {spec.tags.map(({ name }) => (
            <Link key={name} href={`/reference?group=${name}`} aria-current={current(name)}>
              {capitalize(name)}
            </Link>
          ))}
        </nav>
      </div>
      {words.length === 0 && !group ? (
        <div className="stack">
          <Card title="Introduction" description={`Version ${spec.info.version}, at ${location.origin}`}>
            <Prose text={spec.info.description} />
          </Card>
          <Card title="Errors" description="Every operation can answer with a Problem, as application/problem+json.">
            <Fields spec={spec} node={{ $ref: '#/components/schemas/Problem' }} />
          </Card>
        </div>
      ) : (
        <Card
          flush
          title={words.length > 0 ? 'Search results' : capitalize(chosen)}
          description={words.length === 0 && group?.description}
        >
          {shown.length === 0 && <Empty icon={SearchX} title="No operation matches" />}
          {shown.map((operation) => (
            <OperationRow key={operation.operationId} spec={spec} operation={operation} />
          ))}
        </Card>
      )}
    </div>
  )
}

interface OperationProps {
  spec: Spec
  operation: Operation
}

function OperationRow({ spec, operation }: OperationProps): ReactNode {
  const [chosen, choose] = useSearchParam('operation')
  const open = chosen === operation.operationId
  const heading = useRef<HTMLHeadingElement>(null)
  useEffect(() => {
    if (open) heading.current?.scrollIntoView({ block: 'nearest' })
  }, [open])
  return (
    <div className="operation">
      <h3 ref={heading}>
        <button type="button" aria-expanded={open} onClick={() => choose(open ? '' : operation.operationId)}>
          <Badge tone={methodTones[operation.method]}>{operation.method}</Badge>
          <span className="operation-name">
            <span>{operation.summary}</span>
            <code className="muted wrap">{operation.path}</code>
          </span>
          <ChevronRight />
        </button>
      </h3>
      {open && <OperationDetails spec={spec} operation={operation} />}
    </div>
  )
}

function OperationDetails({ spec, operation }: OperationProps): ReactNode {
  const { parameters = [], requestBody, responses, 'x-scope': scope } = operation
  const access = scope ? (callers[scope] ?? `Needs the scope \`${scope}\`.`) : 'Needs no credential.'
  return (
    <div className="operation-details stack">
      <Prose text={`${operation.description ?? ''}\n\n${access}`} />
      <CodeBlock label="Example" code={curlExample(spec, operation)} />
      {parameters.length > 0 && (
        <div className="stack-sm">
          <h4>Parameters</h4>
          <ul className="reference-fields">
            {parameters.map((one) => (
              <FieldRow
                key={one.name}
                spec={spec}
                name={one.name}
                node={one.schema}
                description={one.description}
                note={`${one.required ? 'required, ' : ''}in the ${one.in}`}
              />
            ))}
          </ul>
        </div>
      )}
      {requestBody && <BodySection spec={spec} title="Request" body={requestBody} request />}
      {Object.entries(responses).map(
        ([status, body]) =>
          status !== 'default' && <BodySection key={status} spec={spec} title={`Answer ${status}`} body={body} />,
      )}
    </div>
  )
}

function BodySection({
  spec,
  title,
  body,
  request,
}: {
  spec: Spec
  title: string
  body: Body
  request?: boolean
}): ReactNode {
  const { description, content = {} } = resolve(spec, body)
  const schema = Object.values(content)[0]?.schema
  return (
    <div className="stack-sm">
      <div className="row">
        <h4>{title}</h4>
        <span className="muted small">{Object.keys(content).join(', ')}</span>
      </div>
      <Prose text={description ?? (schema && resolve(spec, schema).description)} />
      {schema && <Fields spec={spec} node={schema} request={request} />}
    </div>
  )
}
