import { Plus, X } from 'lucide-react'
import { usePaged, type Schema } from '@/api'
import { Button, Checkbox, IconButton, Input, Select } from '@/ui'
import type { Editing } from '../policy/fields'

/** The volumes of a new sandbox. A tenant that has none sees nothing of this. */
export function MountFields({ value, onChange }: Editing<Schema<'MountRequest'>[]>) {
  const volumes = usePaged('/v1/volumes', {}, { all: true }).items
  const next = volumes.find(({ id }) => !value.some(({ volume }) => volume === id))
  if (volumes.length === 0) return null
  return (
    <div className="stack-sm">
      {value.map((mount, index) => {
        const set = (change: Partial<typeof mount>) => onChange(value.with(index, { ...mount, ...change }))
        return (
          <div key={index} className="row" role="group" aria-label={`Mount ${index + 1}`}>
            <Select
              className="grow-input"
              aria-label="Volume"
              value={mount.volume}
              onChange={(event) => set({ volume: event.target.value })}
            >
              {volumes.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
            <Input
              mono
              required
              className="grow-input"
              aria-label="Mount at"
              value={mount.path}
              onChange={(event) => set({ path: event.target.value })}
            />
            <Checkbox
              label="Read-only"
              checked={mount.read_only ?? false}
              onChange={(read_only) => set({ read_only })}
            />
            <IconButton icon={X} label="Remove the mount" onClick={() => onChange(value.toSpliced(index, 1))} />
          </div>
        )
      })}
      {next && (
        <div>
          <Button
            size="sm"
            icon={Plus}
            onClick={() => onChange([...value, { volume: next.id, path: `/mnt/${next.name}` }])}
          >
            Mount a volume
          </Button>
        </div>
      )}
    </div>
  )
}
