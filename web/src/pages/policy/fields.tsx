import { useState, type ReactNode } from 'react'
import type { Schema } from '@/api'
import { optionalNumber } from '@/lib/fields'
import { Checkbox, Field, Input, Select, Textarea } from '@/ui'
import { networkRule, orNothing, parseLines, verbatim, type Notation } from './rules'
import './policy.css'

export interface Editing<T> {
  value: T
  onChange: (value: T) => void
}

export function Section({ title, hint, children }: { title: string; hint: ReactNode; children: ReactNode }) {
  return (
    <fieldset className="policy-section">
      <legend>{title}</legend>
      <p className="muted small">{hint}</p>
      {children}
    </fieldset>
  )
}

interface LinesProps<T> {
  label: string
  hint?: string
  placeholder?: string
  notation: Notation<T>
  value: T[] | undefined
  onChange: (value: T[]) => void
}

export function Lines<T>({ label, hint, placeholder, notation, value = [], onChange }: LinesProps<T>) {
  // What was typed, with its blank lines, is shown for as long as it still means `value`.
  const [typed, setTyped] = useState('')
  const tidy = (items: T[]): string => items.map(notation.format).join('\n')
  const text = tidy(parseLines(typed, notation, value)) === tidy(value) ? typed : tidy(value)
  return (
    <Field label={label} hint={hint}>
      <Textarea
        mono
        wrap="off"
        spellCheck={false}
        autoCapitalize="off"
        rows={Math.min(Math.max(text.split('\n').length + 1, 3), 12)}
        placeholder={placeholder && `e.g. ${placeholder}`}
        value={text}
        onChange={(event) => {
          setTyped(event.target.value)
          onChange(parseLines(event.target.value, notation, value))
        }}
      />
    </Field>
  )
}

export function NetworkRuleFields({ value, onChange }: Editing<Schema<'Network'>>) {
  const list = (name: 'allow' | 'ask' | 'deny', label: string, placeholder: string) => (
    <Lines
      label={label}
      placeholder={placeholder}
      notation={networkRule}
      value={value[name]}
      onChange={(rules) => onChange({ ...value, [name]: orNothing(rules) })}
    />
  )
  return (
    <div className="grid-3">
      {list('allow', 'Allowed hosts', 'example.com:443')}
      {list('ask', 'Hosts to ask about', '*.example.com')}
      {list('deny', 'Denied hosts', 'example.com DELETE')}
    </div>
  )
}

export function NetworkLimitFields({ value, onChange }: Editing<Schema<'Network'>>) {
  const limit = (name: 'max_connections' | 'max_bytes_per_second', label: string, min: number) => (
    <Field label={label}>
      <Input
        type="number"
        min={min}
        placeholder="The operator’s limit"
        value={value[name] ?? ''}
        onChange={(event) => onChange({ ...value, [name]: optionalNumber(event.target.value) })}
      />
    </Field>
  )
  return (
    <div className="grid-3">
      {limit('max_connections', 'Open connections', 1)}
      {limit('max_bytes_per_second', 'Bytes a second', 1024)}
    </div>
  )
}

export function CommandFields({ value, onChange }: Editing<Schema<'CommandRules'>>) {
  const list = (name: 'allow' | 'ask' | 'deny', label: string, placeholder: string) => (
    <Lines
      label={label}
      placeholder={placeholder}
      notation={verbatim}
      value={value[name]}
      onChange={(rules) => onChange({ ...value, [name]: orNothing(rules) })}
    />
  )
  return (
    <div className="grid-3">
      {list('allow', 'Allowed commands', 'git status')}
      {list('ask', 'Commands to ask about', 'git push')}
      {list('deny', 'Denied commands', '@destructive')}
      <Field label="Any other command">
        <Select
          value={value.default ?? 'allow'}
          onChange={(event) => onChange({ ...value, default: event.target.value as Schema<'CommandRules'>['default'] })}
        >
          <option value="allow">Allow</option>
          <option value="ask">Ask</option>
          <option value="deny">Deny</option>
        </Select>
      </Field>
    </div>
  )
}

export function FilesystemFields({ value, onChange }: Editing<Schema<'FilesystemPolicy'>>) {
  return (
    <>
      <Checkbox
        label="No process can be root"
        checked={value.no_root ?? false}
        onChange={(on) => onChange({ ...value, no_root: on || undefined })}
      />
      <Checkbox
        label="Read-only root filesystem"
        checked={value.read_only_root ?? false}
        onChange={(on) =>
          onChange({ ...value, read_only_root: on || undefined, writable: on ? value.writable : undefined })
        }
      />
      {(value.read_only_root === true || value.writable !== undefined) && (
        <Lines
          label="Writable folders"
          placeholder="/home/user"
          notation={verbatim}
          value={value.writable}
          onChange={(folders) => onChange({ ...value, writable: orNothing(folders) })}
        />
      )}
    </>
  )
}

export const isolationNames: Record<Schema<'MinIsolation'>, string> = {
  emulated: 'Emulated',
  'userspace-kernel': 'Userspace kernel',
  microvm: 'MicroVM',
}

export function IsolationField({ value, onChange }: Editing<Schema<'MinIsolation'> | undefined>) {
  return (
    <div className="grid-3">
      <Field label="Weakest isolation">
        <Select
          value={value === 'emulated' ? '' : (value ?? '')}
          onChange={(event) => onChange((event.target.value || undefined) as Schema<'MinIsolation'> | undefined)}
        >
          <option value="">Any</option>
          <option value="userspace-kernel">{isolationNames['userspace-kernel']}</option>
          <option value="microvm">{isolationNames.microvm}</option>
        </Select>
      </Field>
    </div>
  )
}

export const networkHint = 'One rule a line: a host with an optional port, then any methods and paths.'
export const commandsHint =
  'One rule a line: a program, then flags and operands. These guard against accidents, and are no security boundary.'
