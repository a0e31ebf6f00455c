import { useCallback, useEffect, useState } from 'react'
import { navigate, useSearch } from 'wouter/use-browser-location'

/** State that lives in the address, so that it can be shared. The fallback is left out of it. */
export function useSearchParam(name: string, fallback = ''): [string, (value: string) => void] {
  const value = new URLSearchParams(useSearch()).get(name) ?? fallback
  const setValue = useCallback(
    (next: string) => {
      // Read afresh, so that several changes in one event add up.
      const address = new URL(location.href)
      if (next === fallback) address.searchParams.delete(name)
      else address.searchParams.set(name, next)
      navigate(address, { replace: true })
    },
    [name, fallback],
  )
  return [value, setValue]
}

export function useDebounced<Value>(value: Value, delay = 250): Value {
  const [settled, setSettled] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay)
    return () => clearTimeout(timer)
  }, [value, delay])
  return settled
}
