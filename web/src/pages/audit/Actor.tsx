import type { ReactNode } from 'react'
import { useApi, useCan } from '@/api'
import { Untrusted } from '@/ui/Untrusted'

export type ActorNames = ReadonlyMap<string, string>

/** The names of the tenant's keys and members among the actors, as far as one request can ask. */
export function useActorNames(actors: string[]): ActorNames {
  const actor = [...new Set(actors.filter((one) => /^(key|user):/.test(one)))].slice(0, 100).sort()
  const enabled = useCan()('members:read') && actor.length > 0
  const { data } = useApi('/v1/actors', { query: { actor } }, { enabled, keepPrevious: true })
  return new Map(data?.items.map((item) => [item.actor, item.name]))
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
