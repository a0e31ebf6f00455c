import { useQuery } from '@tanstack/react-query'
import { Download, FileQuestion, X } from 'lucide-react'
import { formatBytes } from '@/lib/format'
import { Card, Empty, IconButton, LinkButton, Loaded } from '@/ui'
import { reveal, Untrusted } from '@/ui/Untrusted'
import { nameOf } from './paths'
import { onlyWhenAsked, previewBytes, type FileStore } from './store'

export function FilePreview({ store, path, onClose }: { store: FileStore; path: string; onClose: () => void }) {
  const query = useQuery({
    queryKey: [store.base, 'preview', path],
    queryFn: ({ signal }) => store.preview(path, signal),
    gcTime: 0,
    ...onlyWhenAsked,
  })
  return (
    <Card
      flush
      className="file-preview"
      title={reveal(nameOf(path))}
      description={query.data?.text && !query.data.whole && `Only the first ${formatBytes(previewBytes)} are shown.`}
      actions={
        <>
          <LinkButton external size="sm" icon={Download} href={store.url('', path)} download={nameOf(path)}>
            Download
          </LinkButton>
          <IconButton icon={X} size="sm" label="Close the preview" onClick={onClose} />
        </>
      }
    >
      <Loaded query={query}>
        {({ text }) =>
          text ? (
            <pre className="file-text" role="region" aria-label="File contents" tabIndex={0}>
              <Untrusted text={text} />
            </pre>
          ) : (
            <Empty icon={FileQuestion} title={text === undefined ? 'This is not a text file' : 'This file is empty'} />
          )
        }
      </Loaded>
    </Card>
  )
}
