import { ArrowRightFromLine, CircleOff, CirclePlay, Trash2, Unplug } from 'lucide-react'
import type { ReactNode } from 'react'
import { useLocation } from 'wouter'
import { api, useAction, type Schema } from '@/api'
import { capitalize, plural } from '@/lib/format'
import { Badge, confirm, type MenuItem, type Tone } from '@/ui'

type Host = Schema<'Host'>

const tones: Record<Host['state'], Tone> = {
  ready: 'ok',
  joining: 'info',
  cordoned: 'warn',
  draining: 'warn',
  drained: 'neutral',
  stopped: 'neutral',
  unreachable: 'danger',
  lost: 'danger',
}

export function HostStateBadge({ host: { state, cordoned } }: { host: Host }): ReactNode {
  return (
    <span className="row">
      <Badge dot tone={tones[state]}>
        {capitalize(state)}
      </Badge>
      {/* These states hide a cordon, which still holds when the host is back. */}
      {cordoned && (state === 'stopped' || state === 'unreachable') && <Badge tone="warn">Cordoned</Badge>}
    </span>
  )
}

export function hostName(host: Host): string {
  return host.address || host.id
}

/** What can be done to a host in its state: the everyday actions, and those that cannot be undone. */
export function useHostActions(host: Host): { routine: MenuItem[]; final: MenuItem[] } {
  const [, navigate] = useLocation()
  const params = { path: { host: host.id } }
  const invalidate = ['/v1/admin/hosts']
  const name = hostName(host)
  const cordon = useAction(() => api.POST('/v1/admin/hosts/{host}/cordon', { params }), {
    invalidate,
    success: 'The host is closed to new sandboxes',
  })
  const uncordon = useAction(() => api.POST('/v1/admin/hosts/{host}/uncordon', { params }), {
    invalidate,
    success: 'The host is open again',
  })
  const drain = (): unknown =>
    confirm({
      title: `Drain ${name}?`,
      body: `It is closed to new sandboxes, and the sandboxes, snapshots and volumes that are only there move away. A running sandbox is paused while it moves.`,
      action: 'Drain',
      run: () => api.POST('/v1/admin/hosts/{host}/drain', { params }),
      invalidate,
    })
  const declareLost = (): unknown =>
    confirm({
      title: `Declare ${name} lost?`,
      body: `This fails ${plural(host.counts.running, 'running sandbox', 'running sandboxes')}, which cannot be undone. What is in the object store can resume elsewhere.`,
      action: 'Declare lost',
      typeToConfirm: name,
      run: () => api.POST('/v1/admin/hosts/{host}/lost', { params }),
      invalidate,
    })
  const remove = (): unknown =>
    confirm({
      title: `Remove ${name}?`,
      body: 'Its certificate is refused at once. Before its machine joins again, reboot it and empty its data folder.',
      action: 'Remove host',
      typeToConfirm: name,
      run: async () => {
        await api.DELETE('/v1/admin/hosts/{host}', { params })
        navigate('/admin/hosts')
      },
      invalidate,
      success: 'Host removed',
    })
  const lost = host.state === 'lost'
  const removable = lost || host.state === 'joining' || (host.cordoned && host.counts.only_here === 0)
  return {
    routine: [
      host.cordoned || lost
        ? { label: 'Uncordon', icon: CirclePlay, onSelect: () => uncordon.mutate() }
        : { label: 'Cordon', icon: CircleOff, onSelect: () => cordon.mutate() },
      { label: 'Drain', icon: ArrowRightFromLine, disabled: lost || !!host.drain, onSelect: drain },
    ],
    final: [
      { label: 'Declare lost', icon: Unplug, danger: true, divided: true, disabled: lost, onSelect: declareLost },
      { label: 'Remove', icon: Trash2, danger: true, disabled: !removable, onSelect: remove },
    ],
  }
}
