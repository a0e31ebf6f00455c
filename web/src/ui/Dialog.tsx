import { X } from 'lucide-react'
import { useId, useLayoutEffect, useRef, type ReactNode } from 'react'
import { createPortal } from 'react-dom'
import { useIsMounted } from '@/lib/mounted'
import { Button, IconButton } from './Button'
import { Form, type Effects } from './Form'

interface FrameProps {
  title: string
  description?: ReactNode
  size?: 'wide'
  onClose: () => void
  children?: ReactNode
}

function Frame({ title, description, size, onClose, children }: FrameProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  useLayoutEffect(() => {
    const dialog = ref.current
    dialog?.showModal()
    dialog?.querySelector<HTMLElement>(':is(input, select, textarea):enabled')?.focus()
    // Closing, rather than only removing it, gives the focus back.
    return () => dialog?.close()
  }, [])
  return createPortal(
    <dialog
      ref={ref}
      className={size ? 'dialog dialog-wide' : 'dialog'}
      aria-labelledby={titleId}
      onClose={(event) => event.target === ref.current && !ref.current.open && onClose()}
    >
      <div className="dialog-header">
        <div>
          <h2 id={titleId}>{title}</h2>
          {description && <p className="muted">{description}</p>}
        </div>
        <IconButton icon={X} label="Close" size="sm" onClick={onClose} />
      </div>
      {children}
    </dialog>,
    document.body,
  )
}

/** A modal dialog, open for as long as it is mounted. */
export function Dialog({ footer, children, ...frame }: FrameProps & { footer?: ReactNode }): ReactNode {
  return (
    <Frame {...frame}>
      <div className="dialog-content">
        <div className="form-fields stack">{children}</div>
        {footer && <div className="form-footer">{footer}</div>}
      </div>
    </Frame>
  )
}

interface FormDialogProps extends FrameProps, Effects {
  submitLabel: string
  /** The dialog closes when this resolves, and shows what it throws. */
  onSubmit: () => Promise<unknown>
  danger?: boolean
  disabled?: boolean
}

export function FormDialog({
  submitLabel,
  onSubmit,
  danger,
  disabled,
  invalidate,
  success,
  children,
  ...frame
}: FormDialogProps): ReactNode {
  const isMounted = useIsMounted()
  return (
    <Frame {...frame}>
      <Form
        className="dialog-content"
        invalidate={invalidate}
        success={success}
        onSubmit={async () => {
          await onSubmit()
          // If it was closed meanwhile, this would close one that has been opened since.
          if (isMounted()) frame.onClose()
        }}
        footer={(busy) => (
          <>
            <Button onClick={frame.onClose}>Cancel</Button>
            <Button type="submit" variant={danger ? 'danger' : 'primary'} busy={busy} disabled={disabled}>
              {submitLabel}
            </Button>
          </>
        )}
      >
        {children}
      </Form>
    </Frame>
  )
}
