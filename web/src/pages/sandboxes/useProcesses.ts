import { queryClient, usePaged, type Schema } from '@/api'

// The sandbox may have paused while the window was hidden.
queryClient.setQueryDefaults(['/v1/sandboxes/{sandbox}/processes'], { refetchOnWindowFocus: false })

/** Asking counts as use, so it is not repeated where it would keep a sandbox from idling, or wake one that is pausing. */
export function useProcesses(sandbox: Schema<'Sandbox'>) {
  const live = !sandbox.auto_resume && sandbox.idle_timeout_seconds === 0
  const list = usePaged(
    '/v1/sandboxes/{sandbox}/processes',
    { path: { sandbox: sandbox.id }, query: { limit: 1000 } },
    { refetchInterval: live ? 3000 : undefined },
  )
  return { list, live }
}

export function describeExit(exit: NonNullable<Schema<'Exit'>>): string {
  if (exit.oom_killed) return 'Out of memory'
  if (exit.timed_out) return 'Timed out'
  return exit.signal ? `Ended by ${exit.signal}` : `Exited with ${exit.exit_code}`
}
