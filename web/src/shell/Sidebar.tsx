import { ChevronsUpDown, LogOut, Monitor, Moon, ShieldCheck, Sun, UserRound } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { adoptSession, api, useAction, useMe } from '@/api'
import { capitalize } from '@/lib/format'
import { sections } from '@/routes'
import { mayOpen } from '@/routes/route'
import { Menu } from '@/ui'
import { chooseTheme, useTheme } from './theme'
import { useChooseTenant } from './useChooseTenant'

export function Sidebar({ onNavigate }: { onNavigate: () => void }): ReactNode {
  const me = useMe()
  const [path] = useLocation()
  return (
    <div className="sidebar">
      <TenantSwitcher />
      <nav aria-label="Main">
        {sections.map(({ title, routes }, index) => {
          const links = routes.flatMap((route) =>
            route.nav && mayOpen(me, route) ? { ...route.nav, href: route.path } : [],
          )
          if (links.length === 0) return null
          return (
            <div key={index} className="nav-section">
              {title && <span className="nav-title">{title}</span>}
              {links.map(({ href, label, icon: Icon, Badge }) => (
                <Link
                  key={href}
                  href={href}
                  aria-current={path === href || path.startsWith(`${href}/`) ? 'page' : undefined}
                  onClick={onNavigate}
                >
                  <Icon />
                  <span className="spacer">{label}</span>
                  {Badge && <Badge />}
                </Link>
              ))}
            </div>
          )
        })}
      </nav>
      <AccountMenu onNavigate={onNavigate} />
    </div>
  )
}

function TenantSwitcher(): ReactNode {
  const { tenant, admin, session } = useMe()
  const choose = useChooseTenant('/')
  const memberships = session?.memberships ?? []
  const role = memberships.find((membership) => membership.tenant === tenant?.id)?.role
  const name = tenant?.name ?? (admin ? 'Platform' : 'No tenant')
  return (
    <Menu
      label={`Switch tenant: ${name}`}
      className="side-button switcher"
      trigger={
        <>
          <span className="avatar">{tenant ? [...name][0] : <ShieldCheck />}</span>
          <span className="side-button-text">
            <strong className="truncate">{name}</strong>
            <span className="muted small">{role ? capitalize(role) : admin && 'Administration'}</span>
          </span>
          <ChevronsUpDown />
        </>
      }
      items={[
        ...memberships.map((membership) => ({
          label: membership.state === 'active' ? membership.name : `${membership.name} (${membership.state})`,
          checked: membership.tenant === tenant?.id,
          disabled: membership.state !== 'active',
          onSelect: () => choose.mutate(membership.tenant),
        })),
        session?.user.admin && {
          label: 'Platform administration',
          checked: admin,
          divided: true,
          onSelect: () => choose.mutate(undefined),
        },
      ]}
    />
  )
}

function AccountMenu({ onNavigate }: { onNavigate: () => void }): ReactNode {
  const user = useMe().session?.user
  const { choice } = useTheme()
  const [, navigate] = useLocation()
  const signOut = useAction(() => api.DELETE('/v1/session'), {
    onSuccess: () => {
      adoptSession(null)
      navigate('/sign-in')
    },
  })
  const openAccount = (): void => {
    navigate('/account')
    onNavigate()
  }
  return (
    <Menu
      label={`Account: ${user?.email}`}
      className="side-button"
      trigger={
        <>
          <span className="avatar avatar-round">{[...(user?.name || user?.email || '')][0]}</span>
          <span className="side-button-text truncate">{user?.email}</span>
          <ChevronsUpDown />
        </>
      }
      items={[
        { label: 'Your account', icon: UserRound, onSelect: openAccount },
        { label: 'Light', icon: Sun, checked: choice === 'light', divided: true, onSelect: () => chooseTheme('light') },
        { label: 'Dark', icon: Moon, checked: choice === 'dark', onSelect: () => chooseTheme('dark') },
        { label: 'System', icon: Monitor, checked: choice === 'system', onSelect: () => chooseTheme('system') },
        { label: 'Sign out', icon: LogOut, divided: true, onSelect: () => signOut.mutate() },
      ]}
    />
  )
}
