import { useCallback, useEffect, useState } from 'react'
import { navigate, useSearch } from 'wouter/use-browser-location'

/** Changes one query parameter. It reads the address afresh, so that several changes in one event add up. */
export function setSearchParam(name: string, value: string, fallback = ''): void {
  const address = new URL(location.href)
  if (value === fallback) address.searchParams.delete(name)
  else address.searchParams.set(name, value)
  navigate(address, { replace: true })
}

/** State that lives in the address, so that it can be shared. The fallback is left out of it. */
export function useSearchParam(name: string, fallback = ''): [string, (value: string) => void] {
  const value = new URLSearchParams(useSearch()).get(name) ?? fallback
  return [value, useCallback((next: string) => setSearchParam(name, next, fallback), [name, fallback])]
}

export function useDebounced<Value>(value: Value, delay = 250): Value {
  const [settled, setSettled] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay)
    return () => clearTimeout(timer)
  }, [value, delay])
  return settled
}
