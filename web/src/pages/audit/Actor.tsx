import type { ReactNode } from 'react'
import { useApi, useCan, useMe } from '@/api'
import { Untrusted } from '@/ui/Untrusted'

export type ActorNames = ReadonlyMap<string, string>

/** Names the tenant's keys and members among the actors, or for an admin the newest users and admin keys. */
export function useActorNames(actors: string[]): ActorNames {
  const actor = [...new Set(actors.filter((one) => /^(key|user):/.test(one)))].slice(0, 100).sort()
  const enabled = useCan()('members:read') && actor.length > 0
  const { data } = useApi('/v1/actors', { query: { actor } }, { enabled, keepPrevious: true })
  const forAdmin = { enabled: useMe().admin && actor.length > 0 }
  const users = useApi('/v1/admin/users', { query: { limit: 1000 } }, forAdmin).data?.items ?? []
  const keys = useApi('/v1/admin/keys', { query: { limit: 1000 } }, forAdmin).data?.items ?? []
  return new Map([
    ...(data?.items ?? []).map((item) => [item.actor, item.name] as const),
    ...users.map(({ id, email }) => [`user:${id}`, email] as const),
    ...keys.map(({ id, name }) => [`key:${id}`, name] as const),
  ])
}

/**
 * Who did something. A list passes `names`, to ask once for all its rows. The kind is shown for all but a member,
 * since a key or a token can be named anything.
 */
export function Actor({ actor, names }: { actor: string; names?: ActorNames }): ReactNode {
  const own = useActorNames(names ? [] : [actor])
  const name = (names ?? own).get(actor)
  const [kind = '', id = '', ...label] = actor.split(':')
  if (kind === 'sandbox') return <span>Code in the sandbox</span>
  if (id === '') return <span className="muted">{kind}</span>
  return (
    <span title={`${kind}:${id}`}>
      {!(kind === 'user' && name) && <span className="muted">{kind} </span>}
      <Untrusted text={name || label.join(':') || id.slice(0, 8)} />
    </span>
  )
}
