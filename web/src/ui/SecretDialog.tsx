import type { ReactNode } from 'react'
import { Notice } from './Badge'
import { Button } from './Button'
import { CodeBlock } from './Copy'
import { Dialog } from './Dialog'
import { openDialog } from './DialogHost'

/** Shows what the API gives only once. */
export function showSecret(title: string, secret: string | undefined, advice: ReactNode): void {
  openDialog((close) => (
    <Dialog
      title={title}
      onClose={close}
      footer={
        <Button variant="primary" onClick={close}>
          Done
        </Button>
      }
    >
      <Notice tone="warn">Copy it now. It will not be shown again.</Notice>
      <CodeBlock label="Secret" code={secret ?? ''} wrap />
      <div className="muted stack-sm wrap">{advice}</div>
    </Dialog>
  ))
}
