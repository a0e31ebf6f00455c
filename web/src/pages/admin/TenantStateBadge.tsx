import type { ReactNode } from 'react'
import type { Schema } from '@/api'
import { capitalize } from '@/lib/format'
import { Badge, type Tone } from '@/ui'

const tones: Record<Schema<'TenantState'>, Tone> = { active: 'ok', suspended: 'warn', deleting: 'danger' }

export function TenantStateBadge({ state }: { state: Schema<'TenantState'> }): ReactNode {
  return (
    <Badge dot tone={tones[state]}>
      {capitalize(state)}
    </Badge>
  )
}
