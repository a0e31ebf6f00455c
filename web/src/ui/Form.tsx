import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { ErrorNotice } from './States'

interface FormProps {
  onSubmit: () => Promise<unknown>
  /** The buttons. */
  footer: (busy: boolean) => ReactNode
  className?: string
  children?: ReactNode
}

/** Submits once at a time, and on an error keeps what was typed and says why. */
export function Form({ onSubmit, footer, className = 'stack', children }: FormProps): ReactNode {
  const submit = useMutation({ mutationFn: () => onSubmit() })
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
