import type { Schema } from '@/api'
import { capitalize } from '@/lib/format'

export function signInMethods(user: Schema<'UserAccount'>): string {
  const methods = [user.has_password && 'password', user.oidc_linked && 'single sign-on'].filter(Boolean)
  return capitalize(methods.join(' and ') || 'not set up')
}
