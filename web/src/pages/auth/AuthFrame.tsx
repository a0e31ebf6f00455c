import './auth.css'

import type { ReactNode } from 'react'
import { Logo } from '@/shell/Logo'
import { useTitle } from '@/ui'

interface AuthFrameProps {
  title: string
  description?: ReactNode
  footnote?: ReactNode
  children: ReactNode
}

export function AuthFrame({ title, description, footnote, children }: AuthFrameProps): ReactNode {
  useTitle(title)
  return (
    <main className="auth">
      <Logo />
      <div className="auth-card card stack">
        <div>
          <h1>{title}</h1>
          {description && <p className="muted wrap">{description}</p>}
        </div>
        {children}
      </div>
      {footnote && <p className="auth-footnote muted small">{footnote}</p>}
    </main>
  )
}
