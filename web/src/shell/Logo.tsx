import type { ReactNode } from 'react'

export function Logo(): ReactNode {
  return (
    <span className="logo">
      <img src={`${import.meta.env.BASE_URL}favicon.svg`} alt="" width={24} height={24} />
      Glovebox
    </span>
  )
}
