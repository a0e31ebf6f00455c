import type { ReactNode } from 'react'
import type { Schema } from '@/api'
import { formatBytes, formatNumber } from '@/lib/format'
import { Card, Details } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'
import { isolationNames } from './fields'
import { networkRule } from './rules'
import './policy.css'

type Fact = [string, ReactNode] | false

export function Rules({ rules = [], none = 'None' }: { rules: string[] | undefined; none?: string }) {
  if (rules.length === 0) return <span className="muted">{none}</span>
  return (
    <ul className="policy-rules">
      {rules.map((rule, index) => (
        <li key={index}>
          <Untrusted text={rule} exact />
        </li>
      ))}
    </ul>
  )
}

function limitFacts({ max_connections, max_bytes_per_second }: Schema<'Network'>): Fact[] {
  return [
    max_connections !== undefined && ['Open connections', formatNumber(max_connections)],
    max_bytes_per_second !== undefined && ['Bandwidth', `${formatBytes(max_bytes_per_second)}/s`],
  ]
}

export function networkFacts(network: Schema<'Network'> = {}): Fact[] {
  return [
    ['Allowed', <Rules key="allow" rules={network.allow?.map(networkRule.format)} none="Nothing" />],
    ['Asked about', <Rules key="ask" rules={network.ask?.map(networkRule.format)} none="Nothing" />],
    ['Denied', <Rules key="deny" rules={network.deny?.map(networkRule.format)} none="Nothing by rule" />],
    ['Anything else', 'Blocked'],
    network.headers !== undefined && [
      'Headers set',
      <Rules key="headers" rules={network.headers.map(({ host, set }) => `${host}: ${Object.keys(set).join(', ')}`)} />,
    ],
    ...limitFacts(network),
  ]
}

export function commandFacts(commands: Schema<'CommandRules'> = {}): Fact[] {
  return [
    ['Allowed', <Rules key="allow" rules={commands.allow} none="No rules" />],
    ['Asked about', <Rules key="ask" rules={commands.ask} none="No rules" />],
    ['Denied', <Rules key="deny" rules={commands.deny} none="No rules" />],
    ['Anything else', { allow: 'Allowed', ask: 'Asked about', deny: 'Denied' }[commands.default ?? 'allow']],
  ]
}

export function machineFacts({
  filesystem = {},
  min_isolation,
}: Pick<Schema<'Policy'>, 'filesystem' | 'min_isolation'>): Fact[] {
  return [
    ['Root filesystem', filesystem.read_only_root ? 'Read-only' : 'Writable'],
    filesystem.read_only_root === true && ['Writable folders', <Rules key="writable" rules={filesystem.writable} />],
    ['Root user', filesystem.no_root ? 'Forbidden' : 'Permitted'],
    ['Weakest isolation', min_isolation ? isolationNames[min_isolation] : 'Any'],
  ]
}

export function CeilingSummary({ ceiling }: { ceiling: Schema<'Ceiling'> }) {
  const { network = {}, commands = {} } = ceiling
  return (
    <Card
      title="The tenant’s ceiling"
      description="The most that any sandbox may do, whatever its profiles and approvals. A platform admin sets it."
    >
      <Details
        items={[
          [
            'Admitted hosts',
            <Rules
              key="allow"
              rules={network.allow?.map(networkRule.format)}
              none={network.allow ? 'None' : 'Any particular host, but not the whole internet'}
            />,
          ],
          ['Denied hosts', <Rules key="deny" rules={network.deny?.map(networkRule.format)} />],
          ...limitFacts(network),
          ['Public ports', ceiling.public_ports === false ? 'Forbidden' : 'Permitted'],
          ...(Object.keys(commands).length > 0
            ? commandFacts(commands).map((fact): Fact => fact && [`Commands: ${fact[0].toLowerCase()}`, fact[1]])
            : []),
          ...machineFacts(ceiling),
        ]}
      />
    </Card>
  )
}
