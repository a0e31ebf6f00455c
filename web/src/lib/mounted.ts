import { useCallback, useLayoutEffect, useRef } from 'react'
import { useLocation } from 'wouter'

/** Tells work that outlasts a component whether that is still there. */
export function useIsMounted(): () => boolean {
  const mounted = useRef(false)
  useLayoutEffect(() => {
    mounted.current = true
    return () => {
      mounted.current = false
    }
  }, [])
  return useCallback(() => mounted.current, [])
}

/** For going on after a request: someone who has closed the dialog or left the page meanwhile stays where they are. */
export function useNavigateIfMounted(): (to: string) => void {
  const [, navigate] = useLocation()
  const isMounted = useIsMounted()
  return (to) => {
    if (isMounted()) navigate(to)
  }
}
