import { usePaged, type Schema } from '@/api'
import { Card } from '@/ui'
import { Lineage } from '../../snapshots/Lineage'
import { SnapshotTable } from '../../snapshots/SnapshotTable'

export function Family({ sandbox }: { sandbox: Schema<'Sandbox'> }) {
  const snapshots = usePaged('/v1/snapshots', { query: { sandbox: sandbox.id } }, { refetchInterval: 10_000 })
  return (
    <div className="stack">
      <Lineage sandbox={sandbox.id} current={sandbox.id} />
      <Card flush title="Snapshots of this sandbox">
        <SnapshotTable list={snapshots} of={sandbox} />
      </Card>
    </div>
  )
}
