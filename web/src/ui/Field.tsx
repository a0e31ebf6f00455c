import { Search } from 'lucide-react'
import { createContext, use, useId, useState, type ComponentProps, type ReactNode } from 'react'

const ControlProps = createContext<{ id?: string; 'aria-describedby'?: string; 'aria-invalid'?: boolean }>({})

interface FieldProps {
  label: string
  hint?: ReactNode
  error?: string
  children: ReactNode
}

/** Labels and describes the one control inside it. */
export function Field({ label, hint, error, children }: FieldProps): ReactNode {
  const id = useId()
  const note = error || hint
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <ControlProps value={{ id, 'aria-describedby': note ? `${id}-note` : undefined, 'aria-invalid': !!error }}>
        {children}
      </ControlProps>
      {note && (
        <p id={`${id}-note`} className={error ? 'field-error' : 'field-hint'}>
          {note}
        </p>
      )}
    </div>
  )
}

type Control<Tag extends 'input' | 'textarea'> = ComponentProps<Tag> & { mono?: boolean }

export function Input({ mono, className = '', ...rest }: Control<'input'>): ReactNode {
  const classes = `input ${mono ? 'mono' : ''} ${className}`
  return <input autoComplete="off" spellCheck={false} className={classes} {...use(ControlProps)} {...rest} />
}

export function Textarea({ mono, className = '', ...rest }: Control<'textarea'>): ReactNode {
  const classes = `input ${mono ? 'mono' : ''} ${className}`
  return <textarea rows={4} spellCheck={!mono} className={classes} {...use(ControlProps)} {...rest} />
}

export function Select({ className = '', ...rest }: ComponentProps<'select'>): ReactNode {
  return <select className={`input ${className}`} {...use(ControlProps)} {...rest} />
}

interface SearchInputProps {
  label: string
  value: string
  onChange: (value: string) => void
  placeholder?: string
}

export function SearchInput({ label, value, onChange, placeholder = label }: SearchInputProps): ReactNode {
  return (
    <div className="search">
      <Search />
      <Input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  )
}

type FilterInputProps = Omit<Control<'input'>, 'value' | 'onChange'> & {
  value: string
  onCommit: (value: string) => void
}

/** For a value that means nothing until it is whole: text takes effect on Enter or on leaving, and a date once valid. */
export function FilterInput({ value, onCommit, ...rest }: FilterInputProps): ReactNode {
  const [draft, setDraft] = useState<string | null>(null)
  const commit = (text: string | null): void => {
    if (text !== null) onCommit(text.trim())
    setDraft(null)
  }
  return (
    <Input
      {...rest}
      value={draft ?? value}
      onChange={({ target }) => {
        const whole = target.validity.valid && (target.value === '' || target.type.startsWith('date'))
        if (whole) commit(target.value)
        else setDraft(target.value)
      }}
      onBlur={() => commit(draft)}
      onKeyDown={({ key }) => key === 'Enter' && commit(draft)}
    />
  )
}

interface CheckboxProps {
  label: ReactNode
  hint?: ReactNode
  checked: boolean
  disabled?: boolean
  onChange: (checked: boolean) => void
}

export function Checkbox({ label, hint, onChange, ...rest }: CheckboxProps): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" onChange={(event) => onChange(event.target.checked)} {...rest} />
      <span>
        {label}
        {hint && <span className="field-hint">{hint}</span>}
      </span>
    </label>
  )
}

interface SegmentedProps<Value> {
  label: string
  value: Value
  onChange: (value: Value) => void
  options: readonly { value: Value; label: string }[]
}

export function Segmented<Value extends string>({ label, value, onChange, options }: SegmentedProps<Value>): ReactNode {
  const name = useId()
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value}>
          <input type="radio" name={name} checked={option.value === value} onChange={() => onChange(option.value)} />
          {option.label}
        </label>
      ))}
    </div>
  )
}
