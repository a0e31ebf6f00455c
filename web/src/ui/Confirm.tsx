import { useEffect, useState, type ReactNode } from 'react'
import { useLocation } from 'wouter'
import { createStore, useStore } from '@/lib/store'
import { FormDialog } from './Dialog'
import { Field, Input } from './Field'
import type { Effects } from './Form'

interface Question extends Effects {
  title: string
  body: ReactNode
  action: string
  /** For what cannot be undone: a name that must be typed first. */
  typeToConfirm?: string
  tone?: 'danger' | 'primary'
  /** Runs while the dialog is still open, so that it can show an error. */
  run?: () => Promise<unknown>
}

type Asked = Question & { answer: (confirmed: boolean) => void }

const asked = createStore<Asked | null>(null)

/** Asks in a dialog, and resolves with whether the person went ahead. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise((answer) => asked.set({ ...question, answer }))
}

function dismiss(question: Asked | null): void {
  question?.answer(false)
  if (asked.get() === question) asked.set(null)
}

export function ConfirmHost(): ReactNode {
  const question = useStore(asked)
  const [path] = useLocation()
  // A question does not outlive the page that asked it.
  useEffect(() => () => dismiss(asked.get()), [path])
  return question && <Confirmation question={question} />
}

function Confirmation({ question }: { question: Asked }): ReactNode {
  const { title, body, action, typeToConfirm, tone, run, answer } = question
  const [typed, setTyped] = useState('')
  return (
    <FormDialog
      title={title}
      submitLabel={action}
      invalidate={question.invalidate}
      success={question.success}
      danger={tone !== 'primary'}
      disabled={typeToConfirm !== undefined && typed.trim() !== typeToConfirm.trim()}
      onSubmit={async () => {
        await run?.()
        answer(true)
      }}
      onClose={() => dismiss(question)}
    >
      <div className="wrap">{body}</div>
      {typeToConfirm !== undefined && (
        <Field label={`Type “${typeToConfirm}” to confirm`}>
          <Input value={typed} onChange={(event) => setTyped(event.target.value)} />
        </Field>
      )}
    </FormDialog>
  )
}
