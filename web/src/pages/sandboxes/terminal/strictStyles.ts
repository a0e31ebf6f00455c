// xterm.js styles itself with <style> elements and style attributes, which the content security policy refuses. The
// policy does allow the CSS object model, so xterm is given a document whose elements go through that instead.

function styleSheetElement(sheets: CSSStyleSheet[]): HTMLElement {
  const sheet = new CSSStyleSheet()
  sheets.push(sheet)
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet]
  return Object.defineProperty(document.createElement('template'), 'textContent', {
    set: (rules: string) => sheet.replaceSync(rules),
  })
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value
  else Element.prototype.setAttribute.call(this, name, value)
}

export interface StrictStyles {
  /** For the option `documentOverride`. */
  document: Document
  /** Runs `Terminal.open`, whose scroll bar takes no notice of `documentOverride`. */
  during(open: () => void): void
  dispose(): void
}

export function strictStyles(): StrictStyles {
  const sheets: CSSStyleSheet[] = []
  const create = document.createElement.bind(document)
  const createElement = (tag: string): HTMLElement => {
    if (tag === 'style') return styleSheetElement(sheets)
    return tag === 'span' ? Object.assign(create(tag), { setAttribute }) : create(tag)
  }
  return {
    document: new Proxy(document, {
      get(target, key): unknown {
        if (key === 'createElement') return createElement
        const value: unknown = Reflect.get(target, key)
        return typeof value === 'function' ? value.bind(target) : value
      },
    }),
    during(open) {
      Object.defineProperty(document, 'createElement', { value: createElement, configurable: true })
      try {
        open()
      } finally {
        Reflect.deleteProperty(document, 'createElement')
      }
    },
    dispose() {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet))
    },
  }
}
