import type { UseMutationResult } from '@tanstack/react-query'
import { useLocation } from 'wouter'
import { adoptSession, api, ok, useAction, type Schema } from '@/api'

/** Moves the session into a tenant, or with undefined to the platform, and then opens `destination` if given. */
export function useChooseTenant(destination?: string): UseMutationResult<Schema<'Me'>, Error, string | undefined> {
  const [, navigate] = useLocation()
  return useAction((tenant: string | undefined) => ok(api.PUT('/v1/session/tenant', { body: { tenant } })), {
    onSuccess: (me) => {
      adoptSession(me)
      if (destination) navigate(destination)
    },
  })
}
