import './styles/fonts.css'
import './styles/tokens.css'
import './styles/base.css'

import { QueryClientProvider } from '@tanstack/react-query'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { Router } from 'wouter'
import { queryClient } from '@/api'
import { returnFromProvider } from '@/pages/auth/SingleSignOn'
import { redeemLink } from '@/pages/auth/signInLink'
import { App } from '@/shell/App'

returnFromProvider()
redeemLink()
addEventListener('hashchange', redeemLink)

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <Router base="/app">
        <App />
      </Router>
    </QueryClientProvider>
  </StrictMode>,
)
