import { Building2, ChartColumn, Flame, KeyRound, LayoutDashboard, ScrollText, Server, Users } from 'lucide-react'
import { lazyPage, type PageRoute } from './route'

const pages: Omit<PageRoute, 'scope'>[] = [
  {
    path: '/admin/overview',
    nav: { label: 'Overview', icon: LayoutDashboard },
    Page: lazyPage(() => import('@/pages/admin/Overview'), 'Overview'),
  },
  {
    path: '/admin/tenants',
    nav: { label: 'Tenants', icon: Building2 },
    Page: lazyPage(() => import('@/pages/admin/Tenants'), 'Tenants'),
  },
  { path: '/admin/tenants/:id', Page: lazyPage(() => import('@/pages/admin/TenantPage'), 'TenantPage') },
  {
    path: '/admin/hosts',
    nav: { label: 'Hosts', icon: Server },
    Page: lazyPage(() => import('@/pages/admin/Hosts'), 'Hosts'),
  },
  { path: '/admin/hosts/:id', Page: lazyPage(() => import('@/pages/admin/HostPage'), 'HostPage') },
  {
    path: '/admin/pools',
    nav: { label: 'Warm pools', icon: Flame },
    Page: lazyPage(() => import('@/pages/admin/Pools'), 'Pools'),
  },
  {
    path: '/admin/usage',
    nav: { label: 'Usage', icon: ChartColumn },
    Page: lazyPage(() => import('@/pages/usage/Usage'), 'PlatformUsage'),
  },
  {
    path: '/admin/users',
    nav: { label: 'Users', icon: Users },
    Page: lazyPage(() => import('@/pages/admin/Users'), 'Users'),
  },
  {
    path: '/admin/keys',
    nav: { label: 'Admin keys', icon: KeyRound },
    Page: lazyPage(() => import('@/pages/admin/AdminKeys'), 'AdminKeys'),
  },
  {
    path: '/admin/audit',
    nav: { label: 'Audit log', icon: ScrollText },
    Page: lazyPage(() => import('@/pages/audit/AuditLog'), 'AuditLog'),
  },
]

export const adminRoutes: PageRoute[] = pages.map((page) => ({ ...page, scope: 'admin' }))
