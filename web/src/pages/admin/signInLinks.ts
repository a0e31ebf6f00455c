import { api, ok, type Schema } from '@/api'
import { showSecret } from '@/ui'

export async function showSignInLink({ id, email, has_password }: Schema<'UserAccount'>): Promise<void> {
  const { url } = await ok(
    api.POST('/v1/admin/users/{user}/sign-in-links', { params: { path: { user: id } }, body: {} }),
  )
  const later = has_password
    ? ''
    : ' To come back, they need single sign-on or a password, which you can set under Users.'
  showSecret('Sign-in link', new URL(url, location.origin).href, `It signs ${email} in once, within an hour.${later}`)
}
