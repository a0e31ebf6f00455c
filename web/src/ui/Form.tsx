import type { ReactNode } from 'react'
import { useAction } from '@/api/queries'
import { sentence } from '@/lib/format'
import { useIsMounted } from '@/lib/mounted'
import { ErrorNotice } from './States'
import { toast } from './Toast'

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

/** Submits once at a time, and on an error keeps what was typed and says why: in a toast, if the form is gone. */
export function Form({ onSubmit, footer, className = 'stack', children, ...effects }: FormProps): ReactNode {
  const isMounted = useIsMounted()
  const submit = useAction(
    async () => {
      try {
        await onSubmit()
      } catch (error) {
        if (!isMounted()) toast(sentence((error as Error).message), 'danger')
        throw error
      }
    },
    { ...effects, quiet: true },
  )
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
