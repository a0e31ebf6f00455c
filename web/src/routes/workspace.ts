import type { PageRoute } from './route'

export const workspaceRoutes: PageRoute[] = []
