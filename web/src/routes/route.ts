import type { LucideIcon } from 'lucide-react'
import { lazy, type ComponentType } from 'react'
import type { Schema, Scope } from '@/api'

export interface PageRoute {
  path: string
  /** Who may open the page: a scope, or a kind of caller as in the API's `x-scope`. */
  scope: Scope | 'admin' | 'tenant' | 'session'
  nav?: { label: string; icon: LucideIcon; Badge?: ComponentType }
  Page: ComponentType
}

/** A page whose code is loaded when it is first shown. */
export function lazyPage<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
  name: Name,
): ComponentType {
  return lazy<ComponentType>(async () => ({ default: (await load())[name] }))
}

export function mayOpen(me: Schema<'Me'>, { scope }: PageRoute): boolean {
  if (scope === 'session') return true
  if (scope === 'admin') return me.admin
  return me.tenant?.state === 'active' && (scope === 'tenant' || me.scopes.includes(scope))
}
