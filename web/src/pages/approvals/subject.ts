import type { Schema } from '@/api'
import { commandLine } from '@/lib/commandLine'
import { networkRule } from '../policy/rules'

type Approval = Schema<'Approval'>

export function subjectOf(approval: Approval): string {
  if (approval.kind === 'command') return commandLine(approval)
  if (approval.kind === 'secret') return approval.secret ?? ''
  return networkRule.format({ host: approval.host ?? '', methods: approval.methods, paths: approval.paths })
}

export const approvalStates = {
  pending: { label: 'Pending', tone: 'warn' },
  granted: { label: 'Granted', tone: 'ok' },
  denied: { label: 'Denied', tone: 'danger' },
  expired: { label: 'Expired', tone: 'neutral' },
  cancelled: { label: 'Cancelled', tone: 'neutral' },
  spent: { label: 'Used', tone: 'neutral' },
  withdrawn: { label: 'Withdrawn', tone: 'neutral' },
  lapsed: { label: 'Lapsed', tone: 'neutral' },
} as const satisfies Record<Approval['state'], unknown>
