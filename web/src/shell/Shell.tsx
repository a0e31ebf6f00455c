import { Menu as MenuIcon, X } from 'lucide-react'
import { Suspense, useEffect, useRef, useState, type ReactNode } from 'react'
import { Redirect, Route, Switch, useLocation } from 'wouter'
import { useMe } from '@/api'
import { routes } from '@/routes'
import { mayOpen } from '@/routes/route'
import { ConfirmHost, DialogHost, IconButton, Loading } from '@/ui'
import { Logo } from './Logo'
import { NoAccess, NotFound, PageBoundary } from './PageFailures'
import { Sidebar } from './Sidebar'

export function Shell(): ReactNode {
  const me = useMe()
  const [path] = useLocation()
  const [menuOpen, setMenuOpen] = useState(false)
  const main = useRef<HTMLElement>(null)
  const home = routes.find((route) => route.nav && route.scope !== 'session' && mayOpen(me, route))

  // As after loading a page: at its top, where a screen reader begins.
  useEffect(() => {
    scrollTo(0, 0)
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true })
  }, [path])

  return (
    <div className={menuOpen ? 'shell shell-menu-open' : 'shell'}>
      <aside
        className="shell-side"
        aria-label="Sidebar"
        onKeyDown={({ key }) => key === 'Escape' && setMenuOpen(false)}
      >
        <a className="skip-link" href="#main">
          Skip to content
        </a>
        <div className="shell-brand">
          <Logo />
          <IconButton
            icon={menuOpen ? X : MenuIcon}
            label="Menu"
            aria-expanded={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          />
        </div>
        <Sidebar onNavigate={() => setMenuOpen(false)} />
      </aside>
      <main id="main" ref={main} tabIndex={-1}>
        <PageBoundary key={path}>
          <Suspense
            fallback={
              <div className="page">
                <Loading />
              </div>
            }
          >
            <Switch>
              {routes.map((route) => (
                <Route key={route.path} path={route.path}>
                  {mayOpen(me, route) ? <route.Page /> : <NoAccess scope={route.scope} />}
                </Route>
              ))}
              <Route path={/^\/(sign-in)?$/}>
                {home ? <Redirect to={home.path} replace /> : <NoAccess scope="tenant" />}
              </Route>
              <Route component={NotFound} />
            </Switch>
          </Suspense>
        </PageBoundary>
      </main>
      <DialogHost />
      <ConfirmHost />
    </div>
  )
}
