import { Box, Camera, HardDrive, Inbox, Layers, ShieldCheck } from 'lucide-react'
import { PendingCount } from '@/pages/approvals/pending'
import { lazyPage, type PageRoute } from './route'

const snapshots = () => import('@/pages/snapshots/Snapshots')
const volumes = () => import('@/pages/volumes/Volumes')
const profiles = () => import('@/pages/policy/Profiles')

export const workspaceRoutes: PageRoute[] = [
  {
    path: '/sandboxes',
    scope: 'sandboxes:read',
    nav: { label: 'Sandboxes', icon: Box },
    Page: lazyPage(() => import('@/pages/sandboxes/SandboxList'), 'SandboxList'),
  },
  {
    path: '/sandboxes/:id',
    scope: 'sandboxes:read',
    Page: lazyPage(() => import('@/pages/sandboxes/SandboxPage'), 'SandboxPage'),
  },
  {
    path: '/approvals',
    scope: 'approvals:read',
    nav: { label: 'Approvals', icon: Inbox, Badge: PendingCount },
    Page: lazyPage(() => import('@/pages/approvals/Approvals'), 'Approvals'),
  },
  {
    path: '/snapshots',
    scope: 'snapshots:read',
    nav: { label: 'Snapshots', icon: Camera },
    Page: lazyPage(snapshots, 'Snapshots'),
  },
  { path: '/snapshots/:id', scope: 'snapshots:read', Page: lazyPage(snapshots, 'SnapshotPage') },
  {
    path: '/templates',
    scope: 'templates:read',
    nav: { label: 'Templates', icon: Layers },
    Page: lazyPage(() => import('@/pages/templates/Templates'), 'Templates'),
  },
  {
    path: '/templates/:name',
    scope: 'templates:read',
    Page: lazyPage(() => import('@/pages/templates/TemplatePage'), 'TemplatePage'),
  },
  {
    path: '/builds/:id',
    scope: 'templates:read',
    Page: lazyPage(() => import('@/pages/templates/Builds'), 'BuildPage'),
  },
  {
    path: '/volumes',
    scope: 'volumes:read',
    nav: { label: 'Volumes', icon: HardDrive },
    Page: lazyPage(volumes, 'Volumes'),
  },
  { path: '/volumes/:id', scope: 'volumes:read', Page: lazyPage(volumes, 'VolumePage') },
  {
    path: '/policy',
    scope: 'policies:read',
    nav: { label: 'Policy', icon: ShieldCheck },
    Page: lazyPage(profiles, 'Profiles'),
  },
  { path: '/policy/new', scope: 'policies:write', Page: lazyPage(profiles, 'NewProfile') },
  { path: '/policy/:id', scope: 'policies:read', Page: lazyPage(profiles, 'ProfilePage') },
]
