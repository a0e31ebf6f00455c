import './start.css'

import { KeyRound } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { api, ok, useAction, useCan } from '@/api'
import { agentScopes } from '@/pages/settings/scopes'
import { Button, Card, CodeBlock, Notice, Page, Tabs } from '@/ui'
import { curl, environment, go, mcp, python } from './snippets'

export function GetStarted(): ReactNode {
  return (
    <Page title="Get started">
      <FirstUse />
    </Page>
  )
}

/** From nothing to a running sandbox. */
export function FirstUse(): ReactNode {
  const can = useCan()
  const create = useAction(() => ok(api.POST('/v1/keys', { body: { name: 'quick-start', scopes: agentScopes } })))
  const key = create.data?.key ?? 'YOUR_KEY'
  const snippet = (label: string, code: string, advice: ReactNode) => ({
    id: label.toLowerCase(),
    label,
    content: (
      <>
        <p className="muted">{advice}</p>
        <CodeBlock label={`${label} snippet`} code={code} />
      </>
    ),
  })
  return (
    <Card title="Start your first sandbox" description="An isolated Linux machine for your agent, in three steps.">
      <ol className="steps">
        <li className="stack-sm">
          <h3>Get a key, and set it in your shell</h3>
          {!can('keys:write') ? (
            <p className="muted">Ask an owner of this tenant for a key, and put it in the place of YOUR_KEY.</p>
          ) : create.data ? (
            <Notice tone="ok">Your key is filled in below. Copy it now: it will not be shown again.</Notice>
          ) : (
            <div className="row">
              <Button variant="primary" icon={KeyRound} busy={create.isPending} onClick={() => create.mutate()}>
                Create a key
              </Button>
              <span className="muted">It can use sandboxes, but cannot widen their policy or manage the tenant.</span>
            </div>
          )}
          <CodeBlock label="Environment" code={environment(key)} />
        </li>
        <li className="stack-sm">
          <h3>Create a sandbox and run a command</h3>
          <Tabs
            label="Client"
            param="client"
            tabs={[
              snippet(
                'curl',
                curl,
                <>
                  Paste this into the same shell. It needs <code>jq</code>.
                </>,
              ),
              snippet(
                'Python',
                python,
                <>
                  In a checkout of Glovebox, <code>pip install ./sdk/python</code>. Then run:
                </>,
              ),
              snippet(
                'Go',
                go,
                <>
                  Save this as <code>main.go</code> in a checkout of Glovebox, and <code>go run main.go</code>.
                </>,
              ),
              snippet(
                'MCP',
                mcp(key),
                'Add this to the settings of an MCP client, and ask the model to run a command in a new sandbox.',
              ),
            ]}
          />
        </li>
        <li className="stack-sm">
          <h3>Watch it work</h3>
          <p className="muted">
            It shows up under <Link href="/sandboxes">Sandboxes</Link> at once, and stays until its timeout. The{' '}
            <Link href="/reference">API reference</Link> has everything else.
          </p>
        </li>
      </ol>
    </Card>
  )
}
