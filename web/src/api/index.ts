export { api, ApiError, apiUrl, csrfHeaders, ok, request, type Schema, type Scope } from './client'
export { queryClient, useAction, useApi, useInvalidate, usePaged, type PagedList } from './queries'
export { adoptSession, MeContext, useCan, useMe, useSession } from './session'
export { readEvents, useEventStream } from './stream'
