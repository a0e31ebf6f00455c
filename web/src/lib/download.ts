export function download(url: string, name: string): void {
  Object.assign(document.createElement('a'), { href: url, download: name }).click()
}
