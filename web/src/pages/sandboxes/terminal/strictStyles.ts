function styleSheetElement(sheet: CSSStyleSheet): HTMLElement {
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet]
  return Object.defineProperty(document.createElement('template'), 'textContent', {
    set: (rules: string) => sheet.replaceSync(rules),
  })
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value
  else Element.prototype.setAttribute.call(this, name, value)
}

/**
 * xterm.js styles itself with <style> elements and style attributes, which the content security policy refuses. The
 * policy does allow the CSS object model, so until the returned function is called, such elements go through that.
 * The option `documentOverride` would not do: the rows and the scroll bar take no notice of it.
 */
export function openWithStrictStyles(open: () => void): () => void {
  const create = Document.prototype.createElement.bind(document)
  const sheets: CSSStyleSheet[] = []
  let opening = true
  const createElement = (tag: string): HTMLElement => {
    if (tag === 'span') return Object.assign(create(tag), { setAttribute })
    if (tag !== 'style' || !opening) return create(tag)
    const sheet = new CSSStyleSheet()
    sheets.push(sheet)
    return styleSheetElement(sheet)
  }
  Object.defineProperty(document, 'createElement', { value: createElement, configurable: true })
  open()
  opening = false
  return () => {
    if (document.createElement === createElement) Reflect.deleteProperty(document, 'createElement')
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet))
  }
}
