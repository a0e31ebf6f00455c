import type { ReactNode } from 'react'
import { useAction } from '@/api/queries'
import { ErrorNotice } from './States'

export interface Effects {
  /** Prefixes of the path templates to read again after a success. */
  invalidate?: string[]
  /** A toast. */
  success?: string
}

interface FormProps extends Effects {
  onSubmit: () => Promise<unknown>
  /** The buttons. */
  footer: (busy: boolean) => ReactNode
  className?: string
  children?: ReactNode
}

/** Submits once at a time, and on an error keeps what was typed and says why. */
export function Form({ onSubmit, footer, className = 'stack', children, ...effects }: FormProps): ReactNode {
  const submit = useAction(() => onSubmit(), { ...effects, quiet: true })
  return (
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault()
        event.stopPropagation()
        if (!submit.isPending) submit.mutate()
      }}
    >
      <div className="form-fields stack">{children}</div>
      {submit.error && <ErrorNotice error={submit.error} />}
      <div className="form-footer">{footer(submit.isPending)}</div>
    </form>
  )
}
