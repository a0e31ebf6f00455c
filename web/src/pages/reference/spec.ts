// The parts of OpenAPI 3.0 that the API's own document uses.

type Ref = { $ref?: string }

export interface JsonSchema extends Ref {
  type?: string
  format?: string
  description?: string
  properties?: Record<string, JsonSchema>
  additionalProperties?: JsonSchema | boolean
  required?: string[]
  items?: JsonSchema
  oneOf?: JsonSchema[]
  enum?: unknown[]
  nullable?: boolean
  default?: unknown
  example?: unknown
  pattern?: string
  minimum?: number
  maximum?: number
  minLength?: number
  maxLength?: number
  maxItems?: number
}

export interface Parameter extends Ref {
  name: string
  in: string
  required?: boolean
  description?: string
  schema: JsonSchema
}

export interface Body extends Ref {
  description?: string
  content?: Record<string, { schema?: JsonSchema }>
}

export interface Operation {
  method: string
  path: string
  operationId: string
  tags: string[]
  summary: string
  description?: string
  'x-scope'?: string
  parameters?: Parameter[]
  requestBody?: Body
  responses: Record<string, Body>
}

export interface Spec {
  info: { version: string; description: string }
  tags: { name: string; description: string }[]
  paths: Record<string, { parameters?: Parameter[] } & Record<string, Omit<Operation, 'method' | 'path'>>>
  components: Record<string, Record<string, object>>
}

export function resolve<Node extends Ref>(spec: Spec, node: Node): Node {
  if (!node.$ref) return node
  const [, , kind = '', name = ''] = node.$ref.split('/')
  return resolve(spec, { ...spec.components[kind]?.[name] } as Node)
}

const methods = ['get', 'post', 'put', 'patch', 'delete']

export function operationsOf(spec: Spec): Operation[] {
  return Object.entries(spec.paths).flatMap(([path, item]) =>
    methods.flatMap((method) => {
      const operation = item[method]
      if (!operation) return []
      const parameters = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map((one) => resolve(spec, one))
      return { ...operation, method: method.toUpperCase(), path, parameters }
    }),
  )
}

/** The least that a schema asks for: its required fields, with their examples or else placeholders. */
function sample(spec: Spec, node: JsonSchema, name: string): unknown {
  const schema = resolve(spec, node.oneOf?.[0] ?? node)
  const given = schema.example ?? schema.default ?? schema.enum?.[0]
  if (given !== undefined) return given
  if (schema.items) return [sample(spec, schema.items, name)]
  if (schema.type === 'string') return name.toUpperCase()
  if (schema.type === 'boolean') return true
  if (schema.type !== 'object') return schema.minimum ?? 1
  return Object.fromEntries(
    (schema.required ?? []).map((field) => [field, sample(spec, schema.properties?.[field] ?? {}, field)]),
  )
}

export function curlExample(spec: Spec, operation: Operation): string {
  const variable = (name: string): string => `$${name.toUpperCase()}_ID`
  const query = operation.parameters
    ?.filter((one) => one.in === 'query' && one.required)
    .map(({ name }) => `${name}=${name.toUpperCase()}`)
  const url = `$GLOVEBOX_URL${operation.path.replace(/\{(\w+)\}/g, (_, name: string) => (name === 'port' ? '8000' : variable(name)))}${query?.length ? `?${query.join('&')}` : ''}`
  const scope = operation['x-scope']
  const content = operation.requestBody?.content
  const json = content?.['application/json']?.schema
  return [
    `curl ${operation.method === 'GET' ? '' : `-X ${operation.method} `}"${url}"`,
    scope === 'session' && '-b "glovebox_session=$SESSION" -H "X-CSRF-Token: $CSRF_TOKEN"',
    scope && scope !== 'session' && `-H "Authorization: Bearer $GLOVEBOX_${scope === 'admin' ? 'ADMIN' : 'API'}_KEY"`,
    json
      ? `-d '${JSON.stringify(sample(spec, json, 'body')).replaceAll("'", "'\\''")}'`
      : content && '--data-binary @FILE',
  ]
    .filter(Boolean)
    .join(' \\\n  ')
}
