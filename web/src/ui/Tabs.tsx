import { Suspense, useEffect, useId, useRef, type ReactNode } from 'react'
import { useSearchParam } from '@/lib/search'
import { moveFocus } from './focus'
import { Loading } from './States'

interface Tab {
  id: string
  label: string
  count?: number
  content: ReactNode
}

interface TabsProps {
  label: string
  /** The query parameter that holds the chosen tab. */
  param?: string
  tabs: (Tab | false | null | undefined)[]
}

export function Tabs({ label, param = 'tab', tabs }: TabsProps): ReactNode {
  const id = useId()
  const shown = tabs.filter((tab) => !!tab)
  const [chosen, choose] = useSearchParam(param, shown[0]?.id)
  const active = shown.find((tab) => tab.id === chosen) ?? shown[0]
  const list = useRef<HTMLDivElement>(null)
  // On a narrow screen the list scrolls. Unlike scrollIntoView, this leaves the page where it is.
  useEffect(() => {
    const tab = list.current?.querySelector<HTMLElement>('[aria-selected="true"]')
    if (tab) list.current?.scrollTo({ left: tab.offsetLeft - (list.current.clientWidth - tab.offsetWidth) / 2 })
  }, [active?.id])
  return (
    <div className="tabs">
      <div
        ref={list}
        role="tablist"
        aria-label={label}
        onKeyDown={(event) => moveFocus(event, 'ArrowLeft', 'ArrowRight')?.click()}
      >
        {shown.map((tab) => (
          <button
            key={tab.id}
            id={`${id}-${tab.id}`}
            type="button"
            role="tab"
            aria-selected={tab === active}
            aria-controls={id}
            tabIndex={tab === active ? 0 : -1}
            onClick={() => choose(tab.id)}
          >
            {tab.label}
            {tab.count !== undefined && <span className="count">{tab.count}</span>}
          </button>
        ))}
      </div>
      <div key={active?.id} id={id} role="tabpanel" aria-labelledby={`${id}-${active?.id}`} className="stack">
        <Suspense fallback={<Loading />}>{active?.content}</Suspense>
      </div>
    </div>
  )
}
