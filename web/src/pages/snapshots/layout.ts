export interface Relative {
  id: string
  parent: string | null
  created_at: string
}

export interface Placed<T> {
  node: T
  column: number
  row: number
  parent: Placed<T> | undefined
}

/**
 * Gives each generation a column. An oldest child shares its parent's row and later ones go below, so no lines cross,
 * and nothing moves sideways as a family grows. A node whose parent is not among `nodes` is a root. The result is in
 * reading order.
 */
export function layOut<T extends Relative>(nodes: readonly T[]): Placed<T>[] {
  const known = new Set(nodes.map((node) => node.id))
  const children = new Map<string | null, T[]>()
  for (const node of nodes.toSorted(
    (a, b) => Date.parse(b.created_at) - Date.parse(a.created_at) || b.id.localeCompare(a.id),
  )) {
    const parent = node.parent !== null && known.has(node.parent) ? node.parent : null
    const siblings = children.get(parent) ?? []
    siblings.push(node)
    children.set(parent, siblings)
  }

  // A chain of forks can be deeper than the call stack.
  const waiting = (children.get(null) ?? []).map((node): { node: T; parent?: Placed<T> } => ({ node }))
  const placed: Placed<T>[] = []
  let row = -1
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { node, parent } = next
    if (parent === undefined || parent !== placed.at(-1)) row++
    const place = { node, parent, row, column: parent ? parent.column + 1 : 0 }
    placed.push(place)
    for (const child of children.get(node.id) ?? []) waiting.push({ node: child, parent: place })
  }
  return placed
}
