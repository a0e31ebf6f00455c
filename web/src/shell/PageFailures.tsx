import { Lock, SearchX } from 'lucide-react'
import { Component, type ReactNode } from 'react'
import { useMe } from '@/api'
import type { PageRoute } from '@/routes/route'
import { Button, Card, Empty, ErrorState, LinkButton, Page } from '@/ui'
import { useChooseTenant } from './useChooseTenant'

export function NotFound(): ReactNode {
  return (
    <Page title="Page not found">
      <Card>
        <Empty
          icon={SearchX}
          title="There is no page at this address"
          action={<LinkButton href="/">Go home</LinkButton>}
        />
      </Card>
    </Page>
  )
}

/** Says why a page is closed to the caller, and offers the switch that opens it if there is one. */
export function NoAccess({ scope }: { scope: PageRoute['scope'] }): ReactNode {
  const { tenant, session } = useMe()
  const choose = useChooseTenant()
  const others = session?.memberships.filter((other) => other.state === 'active' && other.tenant !== tenant?.id) ?? []
  let title = 'Your role does not allow this'
  let advice = `This page needs the scope ${scope}. An owner can change your role.`
  let actions: ReactNode = others.map((other) => (
    <Button key={other.tenant} onClick={() => choose.mutate(other.tenant)}>
      Switch to {other.name}
    </Button>
  ))
  if (scope === 'admin') {
    title = 'This page is for platform admins'
    advice = session?.user.admin ? 'Your powers as an admin apply only outside a tenant.' : ''
    actions = session?.user.admin && <Button onClick={() => choose.mutate(undefined)}>Switch to the platform</Button>
  } else if (!tenant) {
    title = 'This page belongs to a tenant'
    advice = others.length > 0 ? 'Choose one to go on.' : 'You are in no active tenant. Ask an owner for an invitation.'
  } else if (tenant.state !== 'active') {
    title = `${tenant.name} is ${tenant.state === 'suspended' ? 'suspended' : 'being deleted'}`
    advice = 'A platform admin can tell you more.'
  }
  return (
    <Page title="No access">
      <Card>
        <Empty icon={Lock} title={title} action={actions}>
          {advice}
        </Empty>
      </Card>
    </Page>
  )
}

/** Keeps the navigation alive when a page fails, as when an upgrade has replaced the code that it loads. */
export class PageBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {}

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error }
  }

  render(): ReactNode {
    if (!this.state.error) return this.props.children
    return (
      <Page title="Something went wrong">
        <Card>
          <ErrorState error={this.state.error} retry={() => location.reload()} />
        </Card>
      </Page>
    )
  }
}
