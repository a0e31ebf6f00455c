import { BookOpen, ChartColumn, KeyRound, LockKeyhole, Rocket, ScrollText, Users, Webhook } from 'lucide-react'
import { lazyPage, type PageRoute } from './route'

export const settingsRoutes: PageRoute[] = [
  {
    path: '/keys',
    scope: 'keys:read',
    nav: { label: 'API keys', icon: KeyRound },
    Page: lazyPage(() => import('@/pages/settings/Keys'), 'Keys'),
  },
  {
    path: '/secrets',
    scope: 'secrets:read',
    nav: { label: 'Secrets', icon: LockKeyhole },
    Page: lazyPage(() => import('@/pages/settings/Secrets'), 'Secrets'),
  },
  {
    path: '/webhooks',
    scope: 'webhooks:read',
    nav: { label: 'Webhooks', icon: Webhook },
    Page: lazyPage(() => import('@/pages/settings/Webhooks'), 'Webhooks'),
  },
  {
    path: '/webhooks/:id',
    scope: 'webhooks:read',
    Page: lazyPage(() => import('@/pages/settings/WebhookPage'), 'WebhookPage'),
  },
  {
    path: '/members',
    scope: 'members:read',
    nav: { label: 'Members', icon: Users },
    Page: lazyPage(() => import('@/pages/settings/Members'), 'Members'),
  },
  {
    path: '/audit',
    scope: 'audit:read',
    nav: { label: 'Audit log', icon: ScrollText },
    Page: lazyPage(() => import('@/pages/audit/AuditLog'), 'AuditLog'),
  },
  {
    path: '/usage',
    scope: 'usage:read',
    nav: { label: 'Usage and quota', icon: ChartColumn },
    Page: lazyPage(() => import('@/pages/usage/Usage'), 'Usage'),
  },
  { path: '/account', scope: 'session', Page: lazyPage(() => import('@/pages/account/Account'), 'Account') },
]

export const helpRoutes: PageRoute[] = [
  {
    path: '/start',
    scope: 'tenant',
    nav: { label: 'Get started', icon: Rocket },
    Page: lazyPage(() => import('@/pages/start/FirstUse'), 'GetStarted'),
  },
  {
    path: '/reference',
    scope: 'session',
    nav: { label: 'API reference', icon: BookOpen },
    Page: lazyPage(() => import('@/pages/reference/Reference'), 'Reference'),
  },
]
