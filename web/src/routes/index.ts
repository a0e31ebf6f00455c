import { adminRoutes } from './admin'
import type { PageRoute } from './route'
import { helpRoutes, settingsRoutes } from './settings'
import { workspaceRoutes } from './workspace'

/** The pages, in the order and groups of the navigation. */
export const sections: { title?: string; routes: PageRoute[] }[] = [
  { routes: adminRoutes },
  { routes: workspaceRoutes },
  { title: 'Manage', routes: settingsRoutes },
  { title: 'Develop', routes: helpRoutes },
]

export const routes = sections.flatMap((section) => section.routes)
