import type { ReactNode } from 'react'

function inline(text: string): ReactNode {
  return text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))
}

/** The little Markdown that descriptions use: paragraphs, lists and code. */
export function Prose({ text }: { text?: string }): ReactNode {
  if (!text) return null
  return (
    <div className="prose">
      {text
        .trim()
        .split(/\n{2,}/)
        .map((block, index) => {
          const [lead, ...items] = block.split(/^- /m)
          return (
            <div key={index}>
              {lead && <p>{inline(lead)}</p>}
              {items.length > 0 && (
                <ul>
                  {items.map((item) => (
                    <li key={item}>{inline(item)}</li>
                  ))}
                </ul>
              )}
            </div>
          )
        })}
    </div>
  )
}
