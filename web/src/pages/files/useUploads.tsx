import { useRef, useState } from 'react'
import { invalidate, useAction } from '@/api'
import { formatBytes, plural, sentence } from '@/lib/format'
import { useIsMounted } from '@/lib/mounted'
import { Button, confirm, ErrorNotice, Meter, toast } from '@/ui'
import { reveal, Untrusted } from '@/ui/Untrusted'
import { join } from './paths'
import type { FileStore } from './store'

/** Uploads files one after another, and asks before any replaces one that is there. */
export function useUploads(store: FileStore, folder: string) {
  const stop = useRef<AbortController>(undefined)
  const [progress, setProgress] = useState<{ file: File; sent: number }>()
  const [failure, setFailure] = useState('')
  const isMounted = useIsMounted()
  const action = useAction(
    async (files: File[]) => {
      const { signal } = (stop.current = new AbortController())
      let uploaded = 0
      let name = ''
      try {
        for (const file of files) {
          name = file.name
          const path = join(folder, file.name)
          const body = (
            <>
              <Untrusted text={file.name} exact /> is already in this folder. Its contents will be lost.
            </>
          )
          if ((await store.exists(path)) && !(await confirm({ title: 'Replace this file?', body, action: 'Replace' })))
            continue
          if (signal.aborted) break
          setProgress({ file, sent: 0 })
          await store.upload(path, file, (sent) => setProgress({ file, sent }), signal)
          uploaded++
        }
      } catch (error) {
        if (signal.aborted) return
        const title = `The upload stopped at ${reveal(name)}`
        if (isMounted()) setFailure(title)
        else toast(`${title}. ${sentence((error as Error).message)}`, 'danger')
        throw error
      } finally {
        setProgress(undefined)
        void invalidate(store.base)
        if (uploaded > 0) toast(`Uploaded ${plural(uploaded, 'file')}`)
      }
    },
    { quiet: true },
  )
  const status = progress ? (
    <div className="row">
      <div className="spacer">
        <Meter
          label={`Uploading ${progress.file.name}`}
          value={progress.sent}
          max={Math.max(progress.file.size, 1)}
          format={formatBytes}
        />
      </div>
      <Button size="sm" onClick={() => stop.current?.abort()}>
        Cancel
      </Button>
    </div>
  ) : (
    action.error && <ErrorNotice title={failure} error={action.error} />
  )
  return { upload: action.mutate, busy: action.isPending, status }
}
