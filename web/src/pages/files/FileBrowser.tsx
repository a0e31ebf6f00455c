import { useInfiniteQuery, useQuery } from '@tanstack/react-query'
import {
  Download,
  File,
  FileSymlink,
  Folder,
  FolderOpen,
  FolderPlus,
  Pencil,
  RefreshCw,
  Trash2,
  Upload,
} from 'lucide-react'
import { useMemo, useRef, useState } from 'react'
import { Link, useLocation, useSearch } from 'wouter'
import { invalidate, type Schema } from '@/api'
import { download } from '@/lib/download'
import { formatBytes } from '@/lib/format'
import { useSearchParam } from '@/lib/search'
import {
  Button,
  Card,
  confirm,
  Empty,
  Field,
  FormDialog,
  IconButton,
  Input,
  Loaded,
  Menu,
  PagedTable,
  Time,
  Toolbar,
} from '@/ui'
import { reveal, Untrusted } from '@/ui/Untrusted'
import { FilePreview } from './FilePreview'
import { ancestry, asText, join, nameOf, pathOf } from './paths'
import { FileStore, onlyWhenAsked } from './store'
import { useUploads } from './useUploads'
import './files.css'

type Entry = Schema<'FileInfo'>

interface FileBrowserProps {
  /** The API's route for the files, such as `/v1/volumes/ID/files`. */
  base: string
  writable: boolean
  /** Whether the API can send a folder as a tar. */
  archives?: boolean
}

const pageSize = 200
const icons = { directory: Folder, file: File, symlink: FileSymlink, other: File }

/** Opens at the folder in the address, or else at `home`, which may be relative. */
export function FileBrowser({ base, home, ...rest }: FileBrowserProps & { home: string }) {
  const store = useMemo(() => new FileStore(base), [base])
  const [chosen] = useSearchParam('path')
  const given = chosen || home
  const absolute = given.startsWith('/')
  const resolved = useQuery({
    queryKey: [base, 'resolve', given],
    queryFn: async () => pathOf(await store.stat(given)),
    enabled: !absolute,
    ...onlyWhenAsked,
  })
  const folder = absolute ? given : resolved.data
  return folder ? (
    <FolderView store={store} folder={folder} {...rest} />
  ) : (
    <Loaded query={resolved}>{() => null}</Loaded>
  )
}

function FolderView({
  store,
  folder,
  writable,
  archives,
}: Omit<FileBrowserProps, 'base'> & { store: FileStore; folder: string }) {
  const [page, navigate] = useLocation()
  const search = useSearch()
  const picker = useRef<HTMLInputElement>(null)
  const [previewed, preview] = useSearchParam('file')
  const [naming, setNaming] = useState<Entry | 'folder'>()
  const [dragging, setDragging] = useState(false)
  const uploads = useUploads(store, folder)
  const listing = useInfiniteQuery({
    queryKey: [store.base, 'list', folder],
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam, signal }) => store.list(folder, pageSize, pageParam, signal),
    getNextPageParam: (last) => last.next_cursor,
    ...onlyWhenAsked,
  })
  const pages = listing.data?.pages ?? []
  const entries = pages.flatMap(({ items }) => items)
  // Pages come in name order, so folders can go first only if there is one page.
  if (pages.length === 1 && !listing.hasNextPage)
    entries.sort((a, b) => Number(b.type === 'directory') - Number(a.type === 'directory'))

  const hrefOf = (path: string, file?: string) => {
    const query = new URLSearchParams(search)
    query.set('path', path)
    if (file) query.set('file', file)
    else query.delete('file')
    return `${page}?${query.toString()}`
  }
  const follow = async (link: string) => {
    const isFolder = await store.list(link, 1).then(Boolean, () => false)
    navigate(isFolder ? hrefOf(link) : hrefOf(folder, link))
  }
  const remove = (entry: Entry) =>
    confirm({
      title: entry.type === 'directory' ? 'Delete this folder?' : 'Delete this file?',
      body: (
        <>
          <Untrusted text={entry.path} exact /> {entry.type === 'directory' && 'and all that it holds '}will be lost for
          good.
        </>
      ),
      action: 'Delete',
      run: async () => {
        await store.remove(pathOf(entry), entry.type === 'directory')
        if (previewed === pathOf(entry)) preview('')
        await invalidate(store.base)
      },
    })

  const name = (entry: Entry) => {
    const Icon = icons[entry.type]
    const path = pathOf(entry)
    const text = <Untrusted text={entry.name} />
    return (
      <span className="file-name" data-type={entry.type}>
        <Icon aria-label={entry.type} role="img" />
        {entry.type === 'other' ? (
          text
        ) : (
          <Link
            href={entry.type === 'directory' ? hrefOf(path) : hrefOf(folder, path)}
            aria-current={path === previewed || undefined}
            onClick={(event) => {
              if (entry.type !== 'symlink') return
              event.preventDefault()
              void follow(path)
            }}
          >
            {text}
          </Link>
        )}
        {entry.symlink_target && (
          <span className="muted truncate">
            → <Untrusted text={entry.symlink_target} />
          </span>
        )}
      </span>
    )
  }
  const actions = (entry: Entry) => (
    <Menu
      label={`Actions for ${reveal(entry.name)}`}
      items={[
        entry.type === 'file' && {
          label: 'Download',
          icon: Download,
          onSelect: () => download(store.url('', pathOf(entry)), entry.name),
        },
        entry.type === 'directory' &&
          archives === true && {
            label: 'Download as tar',
            icon: Download,
            onSelect: () => download(store.url('/archive', pathOf(entry)), `${entry.name}.tar`),
          },
        writable && !entry.path_base64 && { label: 'Rename', icon: Pencil, onSelect: () => setNaming(entry) },
        writable && { label: 'Delete', icon: Trash2, danger: true, onSelect: () => void remove(entry) },
      ]}
    />
  )

  return (
    <div className="stack">
      <Toolbar>
        <nav aria-label="Folder" className="file-crumbs">
          <Link href={hrefOf('/')} aria-label="Top folder">
            /
          </Link>
          {ancestry(folder).map((path) => (
            <Link key={path} href={hrefOf(path)} aria-current={path === folder ? 'location' : undefined}>
              <Untrusted text={nameOf(path)} />
            </Link>
          ))}
        </nav>
        <span className="spacer" />
        <IconButton icon={RefreshCw} label="Refresh" onClick={() => void invalidate(store.base)} />
        {writable && (
          <>
            <Button icon={FolderPlus} disabled={asText(folder) === undefined} onClick={() => setNaming('folder')}>
              New folder
            </Button>
            <Button icon={Upload} busy={uploads.busy} onClick={() => picker.current?.click()}>
              Upload
            </Button>
            <input
              ref={picker}
              type="file"
              multiple
              hidden
              onChange={({ target }) => {
                uploads.upload([...(target.files ?? [])])
                target.value = ''
              }}
            />
          </>
        )}
      </Toolbar>
      {uploads.status}
      <div
        className="file-panes"
        data-split={previewed ? '' : undefined}
        data-dragging={dragging ? '' : undefined}
        onDragOver={(event) => {
          if (!writable || uploads.busy || !event.dataTransfer.types.includes('Files')) return
          event.preventDefault()
          setDragging(true)
        }}
        onDragLeave={() => setDragging(false)}
        onDrop={(event) => {
          event.preventDefault()
          setDragging(false)
          uploads.upload([...event.dataTransfer.files])
        }}
      >
        <Card flush>
          <PagedTable
            label="Files"
            list={{
              items: entries,
              isPending: listing.isPending,
              error: listing.error,
              refetch: () => listing.refetch(),
              hasMore: listing.hasNextPage,
              loadMore: () => void listing.fetchNextPage(),
              isLoadingMore: listing.isFetchingNextPage,
            }}
            rowKey={pathOf}
            empty={
              <Empty icon={FolderOpen} title="This folder is empty">
                {writable && 'Drop files here to upload them.'}
              </Empty>
            }
            columns={[
              { header: 'Name', cell: name },
              {
                header: 'Size',
                align: 'end',
                width: '100px',
                cell: (entry) =>
                  entry.type === 'file' && <span className="muted nowrap">{formatBytes(entry.size_bytes)}</span>,
              },
              !previewed && {
                header: 'Owner',
                wide: true,
                width: '120px',
                cell: (entry) => <Untrusted text={entry.owner} />,
              },
              !previewed && {
                header: 'Mode',
                wide: true,
                width: '80px',
                cell: (entry) => <span className="mono muted">{entry.mode}</span>,
              },
              !previewed && {
                header: 'Changed',
                wide: true,
                width: '130px',
                cell: (entry) => <Time value={entry.modified_at} />,
              },
              { header: 'Actions', hideHeader: true, align: 'end', width: '56px', cell: actions },
            ]}
          />
        </Card>
        {previewed && <FilePreview store={store} path={previewed} onClose={() => preview('')} />}
      </div>
      {naming && (
        <NameDialog
          entry={naming === 'folder' ? undefined : naming}
          onClose={() => setNaming(undefined)}
          onSubmit={async (typed) => {
            const target = asText(join(folder, typed)) ?? ''
            await (naming === 'folder' ? store.makeFolder(target) : store.move(naming.path, target))
            if (naming !== 'folder' && previewed === pathOf(naming)) preview('')
            await invalidate(store.base)
          }}
        />
      )}
    </div>
  )
}

function NameDialog({
  entry,
  onSubmit,
  onClose,
}: {
  entry?: Entry
  onSubmit: (name: string) => Promise<void>
  onClose: () => void
}) {
  const [name, setName] = useState(entry?.name ?? '')
  return (
    <FormDialog
      title={entry ? 'Rename' : 'New folder'}
      submitLabel={entry ? 'Rename' : 'Create folder'}
      onSubmit={() => onSubmit(name)}
      onClose={onClose}
    >
      <Field label="Name">
        <Input mono required value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
    </FormDialog>
  )
}
