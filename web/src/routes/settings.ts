import type { PageRoute } from './route'

export const settingsRoutes: PageRoute[] = []

export const helpRoutes: PageRoute[] = []
