import { createStore, useStore } from '@/lib/store'

export type ThemeChoice = 'light' | 'dark' | 'system'

interface Theme {
  choice: ThemeChoice
  resolved: 'light' | 'dark'
}

// public/theme.js reads the same key.
const storageKey = 'glovebox.theme.v1'
const systemDark = matchMedia('(prefers-color-scheme: dark)')

function apply(choice: ThemeChoice): Theme {
  const resolved = choice === 'system' ? (systemDark.matches ? 'dark' : 'light') : choice
  document.documentElement.dataset.theme = resolved
  return { choice, resolved }
}

function storedChoice(): ThemeChoice {
  try {
    const stored = localStorage.getItem(storageKey)
    return stored === 'light' || stored === 'dark' ? stored : 'system'
  } catch {
    return 'system'
  }
}

const theme = createStore(apply(storedChoice()))
systemDark.addEventListener('change', () => theme.set(apply(theme.get().choice)))

export function chooseTheme(choice: ThemeChoice): void {
  theme.set(apply(choice))
  try {
    if (choice === 'system') localStorage.removeItem(storageKey)
    else localStorage.setItem(storageKey, choice)
  } catch {
    // Without storage, the choice lasts as long as the page.
  }
}

export function useTheme(): Theme {
  return useStore(theme)
}
