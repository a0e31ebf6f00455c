import { Box, Camera, GitFork } from 'lucide-react'
import { useEffect, useMemo, useRef } from 'react'
import { Link } from 'wouter'
import { useApi, type Schema } from '@/api'
import { stateName } from '@/lib/format'
import { Card, Loaded, Time } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { shortId } from '../sandboxes/parts'
import { layOut, type Placed } from './layout'
import './lineage.css'

type Relative = Schema<'Relative'>

const box = { width: 196, height: 54 }
const step = { x: 244, y: 68 }
const bend = 10

export function Lineage({ sandbox, current }: { sandbox: string; current: string }) {
  const query = useApi('/v1/sandboxes/{sandbox}/lineage', { path: { sandbox } }, { refetchInterval: 10_000 })
  return (
    <Card
      flush
      title="Snapshots and forks"
      description={
        query.data?.truncated
          ? 'The family has more than 1,000 members, so distant ones are left out.'
          : 'Each comes from the one to its left.'
      }
    >
      <Loaded query={query}>{({ items }) => <Tree relatives={items} current={current} />}</Loaded>
    </Card>
  )
}

function edge(from: Placed<Relative>, to: Placed<Relative>): string {
  const [startX, endX] = [from.column * step.x + box.width, to.column * step.x]
  const [startY, endY] = [from.row * step.y + box.height / 2, to.row * step.y + box.height / 2]
  if (startY === endY) return `M${startX} ${startY}H${endX}`
  const trunk = (startX + endX) / 2
  return `M${startX} ${startY}H${trunk - bend}q${bend} 0 ${bend} ${bend}V${endY - bend}q0 ${bend} ${bend} ${bend}H${endX}`
}

function Tree({ relatives, current }: { relatives: Relative[]; current: string }) {
  const view = useRef<HTMLDivElement>(null)
  const placed = useMemo(() => layOut(relatives), [relatives])
  useEffect(() => {
    const node = view.current?.querySelector<HTMLElement>('li:has([aria-current])')
    if (node)
      view.current?.scrollTo(
        node.offsetLeft - view.current.clientWidth / 2 + box.width / 2,
        node.offsetTop - view.current.clientHeight / 2,
      )
  }, [current])

  const ancestors = new Set<Placed<Relative>>()
  for (let place = placed.find(({ node }) => node.id === current); place; place = place.parent) ancestors.add(place)
  const edges = (places: Iterable<Placed<Relative>>) =>
    [...places].map((place) => (place.parent ? edge(place.parent, place) : '')).join('')
  const size = {
    width: Math.max(0, ...placed.map(({ column }) => column)) * step.x + box.width,
    height: (placed.at(-1)?.row ?? 0) * step.y + box.height,
  }
  return (
    <div ref={view} className="lineage" role="group" aria-label="Family tree" tabIndex={0}>
      <div style={size}>
        <svg style={size} aria-hidden>
          <path d={edges(placed)} />
          <path d={edges(ancestors)} className="lineage-ancestry" />
        </svg>
        <ol>
          {placed.map((place) => (
            <li
              key={place.node.id}
              aria-level={place.column + 1}
              style={{ ...box, left: place.column * step.x, top: place.row * step.y }}
            >
              <Node
                relative={place.node}
                forked={place.parent?.node.kind === 'sandbox'}
                current={place.node.id === current}
              />
            </li>
          ))}
        </ol>
      </div>
    </div>
  )
}

function Node({ relative, forked, current }: { relative: Relative; forked: boolean; current: boolean }) {
  const { id, kind, state, name } = relative
  const snapshot = kind === 'snapshot'
  const Icon = snapshot ? Camera : forked ? GitFork : Box
  const content = (
    <>
      <Icon role="img" aria-label={snapshot ? 'Snapshot' : forked ? 'Fork' : 'Sandbox'} />
      <span className={name ? 'strong truncate' : 'mono truncate'}>
        <Untrusted text={name || shortId(id)} />
      </span>
      <span className="lineage-state">
        {state === 'ready' ? 'Snapshot' : stateName(state)} · <Time value={relative.created_at} />
      </span>
    </>
  )
  const attributes = {
    className: 'lineage-node',
    'data-kind': kind,
    'data-state': state,
    'aria-current': current || undefined,
  }
  if (snapshot && state !== 'ready') return <div {...attributes}>{content}</div>
  return (
    <Link {...attributes} href={snapshot ? `/snapshots/${id}` : `/sandboxes/${id}?tab=snapshots`}>
      {content}
    </Link>
  )
}
