import js from '@eslint/js'
import hooks from 'eslint-plugin-react-hooks'
import { defineConfig } from 'eslint/config'
import typescript from 'typescript-eslint'

const markup = "Users' text stays text: render it as a child."

export default defineConfig(
  { ignores: ['dist', 'public', 'test-results', '**/*.gen.ts'] },
  js.configs.recommended,
  typescript.configs.strict,
  // `make lint` also runs this on e2e/e2b/js, which is for Node.
  {
    files: ['**/*.mjs'],
    languageOptions: {
      globals: Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((name) => [name, false])),
    },
  },
  // Playwright reads a fixture's needs from its first parameter, even if it has none.
  { files: ['e2e/rig/**'], rules: { 'no-empty-pattern': 'off' } },
  {
    files: ['src/**'],
    plugins: { 'react-hooks': hooks },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      eqeqeq: ['error', 'smart'],
      'no-eval': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: 'JSXAttribute[name.name=/^(dangerouslySetInnerHTML|srcDoc)$/]', message: markup },
        { selector: 'MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]', message: markup },
      ],
    },
  },
)
