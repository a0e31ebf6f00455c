import { useState, type ReactNode } from 'react'
import { formatNumber } from '@/lib/format'
import { Prose } from './Prose'
import { resolve, type JsonSchema, type Spec } from './spec'

function typeName(spec: Spec, node: JsonSchema): string {
  const schema = resolve(spec, node)
  if (schema.oneOf) return schema.oneOf.map((one) => typeName(spec, one)).join(' or ')
  if (schema.items) return `list of ${typeName(spec, schema.items)}`
  if (typeof schema.additionalProperties === 'object') return `map of ${typeName(spec, schema.additionalProperties)}`
  if (schema.properties) return node.$ref?.split('/').at(-1) ?? 'object'
  return schema.type === 'string' && schema.format ? `string (${schema.format})` : (schema.type ?? 'any')
}

/** The object whose fields are shown below a value of this schema, if there is one. */
function objectIn(spec: Spec, node: JsonSchema): JsonSchema | undefined {
  const schema = resolve(spec, node)
  if (schema.properties) return schema
  const inner = schema.oneOf ?? [schema.items ?? schema.additionalProperties]
  return inner.map((one) => (typeof one === 'object' ? objectIn(spec, one) : undefined)).find(Boolean)
}

function bounds({ minimum, maximum, maxLength, maxItems, ...schema }: JsonSchema): string {
  return [
    minimum !== undefined && `at least ${formatNumber(minimum)}`,
    maximum !== undefined && `at most ${formatNumber(maximum)}`,
    maxLength !== undefined && `up to ${formatNumber(maxLength)} characters`,
    maxItems !== undefined && `up to ${formatNumber(maxItems)} items`,
    schema.default !== undefined && `default ${JSON.stringify(schema.default)}`,
  ]
    .filter(Boolean)
    .join(' · ')
}

interface FieldRowProps {
  spec: Spec
  name: string
  node: JsonSchema
  note?: string
  description?: string
  request?: boolean
}

export function FieldRow({ spec, name, node, note, description, request }: FieldRowProps): ReactNode {
  const [open, setOpen] = useState(false)
  const schema = resolve(spec, node)
  const inner = objectIn(spec, schema)
  const choices = schema.enum ?? (schema.items && resolve(spec, schema.items).enum)
  return (
    <li>
      <div className="row">
        <code className="strong">{name}</code>
        <span className="muted small">
          {typeName(spec, node)}
          {schema.nullable && ' or null'}
        </span>
        {note && <span className={note.startsWith('required') ? 'reference-note small' : 'muted small'}>{note}</span>}
        <span className="spacer" />
        <span className="muted small">{bounds(schema)}</span>
      </div>
      <Prose text={description ?? node.description ?? schema.description} />
      {choices && (
        <div className="prose row">
          {choices.map((choice) => (
            <code key={String(choice)}>{String(choice)}</code>
          ))}
        </div>
      )}
      {inner && (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary className="small muted">Fields of {name}</summary>
          {open && <Fields spec={spec} node={inner} request={request} />}
        </details>
      )}
    </li>
  )
}

export function Fields({ spec, node, request }: { spec: Spec; node: JsonSchema; request?: boolean }): ReactNode {
  const { properties, required = [] } = objectIn(spec, node) ?? {}
  if (!properties) return null
  const fields = Object.entries(properties).sort(
    ([a], [b]) => Number(required.includes(b)) - Number(required.includes(a)),
  )
  const note = (name: string): string => {
    if (request) return required.includes(name) ? 'required' : ''
    return required.includes(name) ? '' : 'optional'
  }
  return (
    <ul className="reference-fields">
      {fields.map(([name, field]) => (
        <FieldRow key={name} spec={spec} name={name} node={field} note={note(name)} request={request} />
      ))}
    </ul>
  )
}
