import { Globe, KeyRound, SquareTerminal } from 'lucide-react'
import { useId, useRef, useState } from 'react'
import { api, ok, useAction, useApi, useCan, type Schema } from '@/api'
import { plural } from '@/lib/format'
import { Badge, Button, Input, Notice, Time } from '@/ui'
import { hasUnseen, Untrusted } from '@/ui/Untrusted'
import { Actor } from '@/pages/audit/Actor'
import { Labels, SandboxLink } from '../sandboxes/parts'
import { approvalStates, subjectOf } from './subject'

const kinds = {
  network: { Icon: Globe, title: 'Connect to a host' },
  secret: { Icon: KeyRound, title: 'Use a secret' },
  command: { Icon: SquareTerminal, title: 'Run a command' },
}

/** `waiting` turns false once the approval has left the pending ones, and the card then shows what became of it. */
export function ApprovalCard({ approval, waiting }: { approval: Schema<'Approval'>; waiting: boolean }) {
  const can = useCan()
  const heading = useId()
  const card = useRef<HTMLElement>(null)
  const [note, setNote] = useState('')
  const path = { approval: approval.id }
  const settled = useApi('/v1/approvals/{approval}', { path }, { enabled: !waiting }).data
  const sandbox = useApi('/v1/sandboxes/{sandbox}', { path: { sandbox: approval.sandbox } }).data
  const decide = useAction(
    (decision: Schema<'DecisionRequest'>) =>
      ok(
        api.POST('/v1/approvals/{approval}/decision', {
          params: { path },
          body: { ...decision, note: note || undefined },
        }),
      ),
    { invalidate: ['/v1/approvals'], onSuccess: () => card.current?.focus({ preventScroll: true }) },
  )
  const outcome = settled ?? decide.data
  const { Icon, title } = kinds[approval.kind]
  const subject = subjectOf(approval)
  const choice = (label: string, decision: Schema<'DecisionRequest'>, variant?: 'primary') => (
    <Button
      variant={variant}
      className={decision.decision === 'deny' ? 'approval-deny' : undefined}
      disabled={decide.isPending || !waiting}
      onClick={() => decide.mutate(decision)}
    >
      {label}
    </Button>
  )

  return (
    <article
      ref={card}
      className="approval"
      data-settled={outcome ? '' : undefined}
      aria-labelledby={heading}
      tabIndex={-1}
    >
      <header className="row">
        <Icon className="approval-icon" aria-hidden />
        <h2 id={heading}>{title}</h2>
        {approval.asks > 1 && <Badge>Asked {plural(approval.asks, 'time', 'times')}</Badge>}
        <span className="spacer" />
        <span className="muted small">
          Asked <Time value={approval.created_at} />, expires <Time value={approval.expires_at ?? null} />
        </span>
      </header>
      {/* All of it is always in view: a scrolling box could hide the end of a command. */}
      <div className="approval-subject">
        <Untrusted text={subject} exact />
      </div>
      {[subject, approval.cwd ?? '', approval.user ?? ''].some(hasUnseen) && (
        <Notice tone="danger">
          This request holds characters that are invisible or change the direction of text. They are marked in red.
        </Notice>
      )}
      <dl className="approval-facts">
        <dt>{approval.origin === 'rule' ? 'Cause' : 'Reason given'}</dt>
        <dd className="approval-reason">
          <Untrusted text={approval.reason} />
        </dd>
        <dt>Asked by</dt>
        <dd>
          <Actor actor={approval.asked_by} />
        </dd>
        <dt>Sandbox</dt>
        <dd className="approval-sandbox">
          <SandboxLink id={approval.sandbox} />
          {sandbox && <Labels labels={sandbox.labels} />}
        </dd>
        {approval.user && (
          <>
            <dt>As user</dt>
            <dd>
              <Untrusted text={approval.user} exact />
            </dd>
          </>
        )}
        {approval.cwd && (
          <>
            <dt>In folder</dt>
            <dd>
              <Untrusted text={approval.cwd} exact />
            </dd>
          </>
        )}
      </dl>
      <footer>
        <div className="row approval-choices">
          {can('approvals:decide') ? (
            <>
              {choice('Allow once', { decision: 'once' }, 'primary')}
              {choice('For an hour', { decision: 'timed', duration_seconds: 3600 })}
              {choice('For the sandbox’s life', { decision: 'always' })}
              {choice('Deny', { decision: 'deny' })}
              <Input
                className="approval-note"
                aria-label="Note for the asker"
                placeholder="Note for the asker (optional)"
                maxLength={2000}
                value={note}
                onChange={(event) => setNote(event.target.value)}
              />
            </>
          ) : (
            <span className="muted">An owner or an approver can decide this.</span>
          )}
        </div>
        <div className="row approval-outcome" role="status">
          {outcome && <Badge tone={approvalStates[outcome.state].tone}>{approvalStates[outcome.state].label}</Badge>}
          {outcome?.decided_by && (
            <span className="muted">
              by <Actor actor={outcome.decided_by} />
            </span>
          )}
        </div>
      </footer>
    </article>
  )
}
