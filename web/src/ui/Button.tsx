import { LoaderCircle, type LucideIcon } from 'lucide-react'
import type { ComponentProps, ReactNode } from 'react'
import { Link } from 'wouter'

interface Look {
  variant?: 'primary' | 'secondary' | 'ghost' | 'danger'
  size?: 'sm'
  icon?: LucideIcon
}

type ButtonProps = Look & ComponentProps<'button'> & { busy?: boolean }

function classes({ variant = 'secondary', size }: Look, extra = ''): string {
  return `button button-${variant} ${size ? 'button-sm' : ''} ${extra}`
}

export function Button({ variant, size, icon: Icon, busy, className, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={classes({ variant, size }, className)}
      {...rest}
      // Unlike a disabled button, a busy one keeps the keyboard's focus.
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : rest.onClick}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  )
}

export function IconButton({ label, className = '', ...rest }: ButtonProps & { label: string }): ReactNode {
  return <Button variant="ghost" aria-label={label} title={label} className={`button-icon ${className}`} {...rest} />
}

interface LinkButtonProps extends Look {
  href: string
  /** The address is not one of the dashboard's pages. */
  external?: boolean
  download?: boolean | string
  children: ReactNode
}

export function LinkButton({ href, external, download, icon: Icon, children, ...look }: LinkButtonProps): ReactNode {
  const Anchor = external || download ? 'a' : Link
  return (
    <Anchor href={href} download={download} className={classes(look)}>
      {Icon && <Icon />}
      {children}
    </Anchor>
  )
}
