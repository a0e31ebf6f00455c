import type { ReactNode } from 'react'
import type { Binding } from '@/lib/fields'
import { Field, Input } from '@/ui'

interface NewPasswordProps extends Binding {
  label: string
  /** What leaving it empty means. Without this, it is required. */
  ifEmpty?: string
}

export function NewPassword({ label, ifEmpty = '', ...binding }: NewPasswordProps): ReactNode {
  return (
    <Field label={label} hint={`At least 12 characters. ${ifEmpty}`}>
      <Input type="password" autoComplete="new-password" minLength={12} required={!ifEmpty} {...binding} />
    </Field>
  )
}
