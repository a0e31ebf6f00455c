export { api, ApiError, apiUrl, csrfHeaders, ok, request, type Schema, type Scope } from './client'
export { invalidate, queryClient, useAction, useApi, usePaged, type PagedList } from './queries'
export { adoptSession, MeContext, useCan, useMe, useSession } from './session'
export { readEvents, useEventStream, type StreamStatus } from './stream'
