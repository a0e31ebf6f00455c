import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
  type Query,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query'
import { useMemo } from 'react'
import { sentence } from '@/lib/format'
import { toast } from '@/ui/Toast'
import { ApiError, apiUrl, request, type GetParams, type GetPath } from './client'
import type { paths } from './schema.gen'

export const sessionKey = ['session']

/** A refusal may mean that the session has ended, or has changed in another tab. */
export function recheckSession(error: unknown): void {
  if (error instanceof ApiError && (error.status === 401 || error.status === 403)) {
    void queryClient.invalidateQueries({ queryKey: sessionKey }, { cancelRefetch: false })
  }
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: (error, query) => query.queryKey !== sessionKey && recheckSession(error) }),
  mutationCache: new MutationCache({ onError: recheckSession }),
  defaultOptions: {
    // A gateway on this machine or its network is reachable while the browser believes itself offline.
    mutations: { networkMode: 'always' },
    queries: {
      networkMode: 'always',
      retry: (failures, error) => failures < 2 && error instanceof ApiError && error.transient,
    },
  },
})

type Answer<P extends GetPath> = paths[P]['get']['responses'] extends {
  200: { content: { 'application/json': infer Body } }
}
  ? Body
  : never
type Item<P extends GetPath> = Answer<P> extends { items: (infer One)[] } ? One : never

interface ReadOptions {
  refetchInterval?: number | false
  enabled?: boolean
  /** Shows the last answer while the one for new parameters loads. */
  keepPrevious?: boolean
  /** Goes on trying while the server fails. It is for a read that otherwise only a stream's next event would repeat. */
  insist?: boolean
}

function whileServerFails({ state: { error } }: { state: { error: Error | null } }): number | false {
  return error instanceof ApiError && (error.transient || error.status >= 500) && 3000
}

async function read<Body>(url: string, signal: AbortSignal): Promise<Body> {
  return (await request(url, { signal })).json() as Promise<Body>
}

export function useApi<P extends GetPath>(
  path: P,
  params?: GetParams<P>,
  { keepPrevious, insist, ...options }: ReadOptions = {},
): UseQueryResult<Answer<P>> {
  return useQuery<Answer<P>>({
    queryKey: [path, params],
    queryFn: ({ signal }) => read(apiUrl(path, params), signal),
    ...(keepPrevious && { placeholderData: keepPreviousData }),
    ...(insist && { refetchInterval: whileServerFails }),
    ...options,
  })
}

export interface PagedList<One> {
  items: One[]
  isPending: boolean
  error: Error | null
  refetch: () => Promise<unknown>
  hasMore: boolean
  loadMore: () => void
  isLoadingMore: boolean
}

interface ListPage<One> {
  items: One[]
  next_cursor?: string | null
}

/** Reads a list a page at a time, or with `all` to its end. */
export function usePaged<P extends GetPath>(
  path: P,
  params?: GetParams<P>,
  { keepPrevious, insist, all, ...options }: ReadOptions & { all?: boolean } = {},
): PagedList<Item<P>> {
  const list = useInfiniteQuery({
    queryKey: [path, params, all ? 'all' : 'paged'],
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last: ListPage<Item<P>>) => last.next_cursor,
    queryFn: async ({ pageParam, signal }) => {
      const readFrom = (cursor?: string): Promise<ListPage<Item<P>>> =>
        read(apiUrl(path, { ...params, query: { ...params?.query, cursor } } as GetParams<P>), signal)
      const page = await readFrom(pageParam)
      while (all && page.next_cursor) {
        const next = await readFrom(page.next_cursor)
        page.items.push(...next.items)
        page.next_cursor = next.next_cursor
      }
      return page
    },
    ...(keepPrevious && { placeholderData: keepPreviousData }),
    ...(insist && { refetchInterval: whileServerFails }),
    ...options,
  })
  const items = useMemo(() => list.data?.pages.flatMap((page) => page.items) ?? [], [list.data])
  return {
    items,
    isPending: list.isPending,
    error: list.error,
    refetch: () => list.refetch(),
    hasMore: list.hasNextPage,
    loadMore: () => void list.fetchNextPage(),
    isLoadingMore: list.isFetchingNextPage,
  }
}

/** Reads again whatever has a path template with one of the prefixes. */
export async function invalidate(...prefixes: string[]): Promise<void> {
  const changed = ({ queryKey }: Query): boolean => prefixes.some((prefix) => String(queryKey[0]).startsWith(prefix))
  // A first read that is under way would be joined, though its answer may be from before the change.
  await queryClient.cancelQueries({ predicate: (query) => changed(query) && query.state.data === undefined })
  await queryClient.invalidateQueries({ predicate: changed })
}

interface ActionOptions<Result, Input> {
  /** Prefixes of the path templates that the action changes. */
  invalidate?: string[]
  success?: string
  onSuccess?: (result: Result, input: Input) => void
  /** The caller shows the error itself. */
  quiet?: boolean
}

export function useAction<Result, Input = void>(
  run: (input: Input) => Promise<Result>,
  options: ActionOptions<Result, Input> = {},
): UseMutationResult<Result, Error, Input> {
  return useMutation({
    mutationFn: (input: Input) => run(input),
    onSuccess: async (result, input) => {
      options.onSuccess?.(result, input)
      await invalidate(...(options.invalidate ?? []))
      if (options.success) toast(options.success)
    },
    onError: (error) => {
      if (!options.quiet) toast(sentence(error.message), 'danger')
    },
  })
}
