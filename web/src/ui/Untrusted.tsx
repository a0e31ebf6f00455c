import './untrusted.css'

// Controls, direction changes, and all that draws nothing or passes for a plain space.
const unseen = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u
const mostMarks = 200

function mark(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`
}

/** For places that take only a string, such as a title. */
export function reveal(text: string): string {
  return text.replace(new RegExp(unseen, 'gu'), (character) => `<${mark(character)}>`)
}

export function hasUnseen(text: string): boolean {
  return unseen.test(text)
}

interface UntrustedProps {
  text: string
  /** Keeps every space, and draws each character in its stored order, as a program would read it. */
  exact?: boolean
}

/** Text from a sandbox or an agent. It cannot reorder what is around it, and hides nothing. */
export function Untrusted({ text, exact }: UntrustedProps) {
  const parts = text.split(unseen)
  return (
    <bdi className={exact ? 'untrusted untrusted-exact' : 'untrusted'} dir="ltr">
      {parts.length > 2 * mostMarks
        ? reveal(text)
        : parts.map((part, index) =>
            index % 2 === 0 ? (
              part
            ) : (
              <span key={index} className="untrusted-mark" title="A character that would not be seen">
                {mark(part)}
              </span>
            ),
          )}
    </bdi>
  )
}
