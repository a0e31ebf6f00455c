// Runs before the first paint, so that a dark page never flashes white. src/shell/theme.ts takes over from here.
{
  let theme = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  try {
    theme = localStorage.getItem('glovebox.theme.v1') ?? theme
  } catch {
    // The browser forbids storage.
  }
  document.documentElement.dataset.theme = theme
}
