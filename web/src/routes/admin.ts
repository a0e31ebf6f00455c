import type { PageRoute } from './route'

export const adminRoutes: PageRoute[] = []
