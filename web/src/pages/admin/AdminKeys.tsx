import type { ReactNode } from 'react'
import { api, ok, usePaged } from '@/api'
import { CreateKeyButton, KeyTable, type KeyActions } from '@/pages/settings/KeyTable'
import { Page } from '@/ui'

const path = '/v1/admin/keys'

const actions: KeyActions = {
  path,
  scoped: false,
  create: (body) => ok(api.POST(path, { body })),
  rotate: (key, body) => ok(api.POST(`${path}/{key}/rotate`, { params: { path: { key } }, body })),
  revoke: (key) => api.DELETE(`${path}/{key}`, { params: { path: { key } } }),
}

export function AdminKeys(): ReactNode {
  return (
    <Page
      title="Admin keys"
      description="For programs that manage tenants and hosts."
      actions={<CreateKeyButton actions={actions} />}
    >
      <KeyTable list={usePaged(path)} actions={actions} />
    </Page>
  )
}
