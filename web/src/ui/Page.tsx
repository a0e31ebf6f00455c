import { useEffect, type ReactNode } from 'react'
import { Link } from 'wouter'

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Glovebox`
  }, [title])
}

interface PageProps {
  title: string
  description?: ReactNode
  actions?: ReactNode
  badge?: ReactNode
  crumbs?: { label: string; href: string }[]
  /** Takes the height of the window, for content that scrolls by itself. */
  fill?: boolean
  children?: ReactNode
}

export function Page({ title, description, actions, badge, crumbs, fill, children }: PageProps): ReactNode {
  useTitle(title)
  return (
    <div className={fill ? 'page page-fill' : 'page'}>
      <header className="page-header">
        <div className="page-heading">
          {crumbs && (
            <nav aria-label="Breadcrumb" className="crumbs">
              {crumbs.map(({ label, href }) => (
                <Link key={href} href={href}>
                  {label}
                </Link>
              ))}
            </nav>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {description && <div className="muted">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  )
}

interface CardProps {
  title?: string
  description?: ReactNode
  actions?: ReactNode
  /** No padding, as for a table. */
  flush?: boolean
  className?: string
  children?: ReactNode
}

export function Card({ title, description, actions, flush, className = '', children }: CardProps): ReactNode {
  return (
    <section className={`card ${className}`}>
      {(title || actions) && (
        <div className="card-header">
          <div>
            {title && <h2>{title}</h2>}
            {description && <p className="muted">{description}</p>}
          </div>
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      {children && <div className={flush ? 'card-flush' : 'card-body stack'}>{children}</div>}
    </section>
  )
}

export function Toolbar({ children }: { children: ReactNode }): ReactNode {
  return <div className="toolbar row">{children}</div>
}
