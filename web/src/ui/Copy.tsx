import { Check, Copy } from 'lucide-react'
import { useEffect, useState, type ReactNode } from 'react'
import { Link } from 'wouter'
import { IconButton } from './Button'
import { toast } from './Toast'

async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text)
  // A page that is served over plain HTTP has only the older way.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData('text/plain', text)
    event.preventDefault()
  }
  document.addEventListener('copy', fill)
  const copied = document.execCommand('copy')
  document.removeEventListener('copy', fill)
  if (!copied) throw new Error('refused')
}

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const [copied, setCopied] = useState(false)
  useEffect(() => {
    if (!copied) return
    const timer = setTimeout(() => setCopied(false), 1500)
    return () => clearTimeout(timer)
  }, [copied])
  return (
    <IconButton
      size="sm"
      className="copy"
      icon={copied ? Check : Copy}
      label={copied ? 'Copied' : label}
      onClick={(event) => {
        event.stopPropagation()
        copy(text).then(
          () => setCopied(true),
          () => toast('The browser did not allow copying. Select the text instead.', 'danger'),
        )
      }}
    />
  )
}

export function Id({ value, href }: { value: string; href?: string }): ReactNode {
  return (
    <span className="id">
      <span className="mono truncate">{href ? <Link href={href}>{value}</Link> : value}</span>
      <CopyButton text={value} label={`Copy ${value}`} />
    </span>
  )
}

export function CodeBlock({ code, label = 'Code', wrap }: { code: string; label?: string; wrap?: boolean }): ReactNode {
  return (
    <div className="code-block">
      <pre tabIndex={0} role="group" aria-label={label} className={wrap ? 'code-wrap' : undefined}>
        {code}
      </pre>
      <CopyButton text={code} />
    </div>
  )
}
