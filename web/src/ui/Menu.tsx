import { Check, Ellipsis, type LucideIcon } from 'lucide-react'
import { useId, useLayoutEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react'
import { moveFocus } from './focus'

export interface MenuItem {
  label: string
  icon?: LucideIcon
  onSelect: () => void
  danger?: boolean
  disabled?: boolean
  /** Makes the item one of several choices. */
  checked?: boolean
  /** Draws a line above the item. */
  divided?: boolean
}

interface MenuProps {
  label: string
  items: (MenuItem | false | null | undefined)[]
  trigger?: ReactNode
  className?: string
}

const gap = 4

export function Menu({ label, items, trigger, className }: MenuProps): ReactNode {
  const id = useId()
  const button = useRef<HTMLButtonElement>(null)
  const menu = useRef<HTMLDivElement>(null)
  const [open, setOpen] = useState(false)

  useLayoutEffect(() => {
    if (!open || !button.current || !menu.current) return
    const anchor = button.current.getBoundingClientRect()
    const { style } = menu.current
    style.minWidth = `${Math.max(anchor.width, 176)}px`
    const { width, height } = menu.current.getBoundingClientRect()
    const below = anchor.bottom + gap + height <= innerHeight
    style.top = `${Math.max(gap, below ? anchor.bottom + gap : anchor.top - gap - height)}px`
    style.left = `${Math.max(gap, anchor.right - width)}px`
    menu.current.querySelector<HTMLElement>('button:enabled')?.focus()
  }, [open])

  const close = (): void => {
    menu.current?.hidePopover()
    button.current?.focus()
  }
  const onKeyDown = (event: KeyboardEvent<HTMLElement>): void => {
    if (event.key === 'Tab') close()
    else moveFocus(event, 'ArrowUp', 'ArrowDown')
  }

  const shown = items.filter((item) => !!item)
  if (shown.length === 0) return null
  return (
    <>
      <button
        ref={button}
        type="button"
        className={className ?? `button ${trigger ? 'button-secondary' : 'button-ghost button-icon button-sm'}`}
        popoverTarget={id}
        aria-label={label}
        aria-haspopup="menu"
        aria-expanded={open}
      >
        {trigger ?? <Ellipsis />}
      </button>
      <div
        ref={menu}
        id={id}
        popover="auto"
        role="menu"
        className="menu"
        onToggle={(event) => setOpen(event.newState === 'open')}
        onKeyDown={onKeyDown}
        onClick={(event) => event.stopPropagation()}
      >
        {open &&
          shown.map(({ icon: Icon, ...item }, index) => (
            <button
              key={index}
              type="button"
              role={item.checked === undefined ? 'menuitem' : 'menuitemradio'}
              aria-checked={item.checked}
              className={`${item.danger ? 'menu-danger' : ''} ${item.divided && index > 0 ? 'menu-divided' : ''}`}
              disabled={item.disabled}
              onClick={() => {
                close()
                item.onSelect()
              }}
            >
              {Icon && <Icon />}
              <span className="truncate spacer">{item.label}</span>
              {item.checked && <Check />}
            </button>
          ))}
      </div>
    </>
  )
}
