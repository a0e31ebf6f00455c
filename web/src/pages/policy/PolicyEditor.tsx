import type { Schema } from '@/api'
import { Checkbox } from '@/ui'
import {
  CommandFields,
  commandsHint,
  FilesystemFields,
  IsolationField,
  Lines,
  networkHint,
  NetworkLimitFields,
  NetworkRuleFields,
  Section,
  type Editing,
} from './fields'
import { networkRule, orNothing, secretUse, verbatim } from './rules'

interface PolicyEditorProps extends Editing<Schema<'Policy'>> {
  readOnly?: boolean
  /** For a sandbox that exists, whose filesystem policy cannot change. */
  booted?: boolean
}

export function PolicyEditor({ value, onChange, readOnly, booted }: PolicyEditorProps) {
  const set = (change: Schema<'Policy'>) => onChange({ ...value, ...change })
  const { monitor = {} } = value
  const onTrial = Object.values(monitor).some((part) => part !== undefined)
  return (
    <fieldset className="policy-editor" disabled={readOnly} aria-label="Policy">
      <Section title="Network" hint={`${networkHint} Denial wins, and what no rule matches is blocked.`}>
        <NetworkRuleFields value={value.network ?? {}} onChange={(network) => set({ network })} />
        <NetworkLimitFields value={value.network ?? {}} onChange={(network) => set({ network })} />
      </Section>
      <Section title="Commands" hint={commandsHint}>
        <CommandFields value={value.commands ?? {}} onChange={(commands) => set({ commands })} />
      </Section>
      <Section
        title="Profiles and secrets"
        hint="One name a line. A secret is added to requests outside the sandbox, and its hosts must be allowed too."
      >
        <div className="grid-2">
          <Lines
            label="Included profiles"
            placeholder="packages"
            notation={verbatim}
            value={value.profiles}
            onChange={(names) => set({ profiles: orNothing(names) })}
          />
          <Lines
            label="Secrets"
            placeholder="API_TOKEN, or VARIABLE=API_TOKEN"
            notation={secretUse}
            value={value.secrets}
            onChange={(uses) => set({ secrets: orNothing(uses) })}
          />
        </div>
      </Section>
      <Section
        title="Machine"
        hint={
          booted
            ? 'The filesystem policy was fixed when the sandbox booted.'
            : 'The filesystem policy is fixed when a sandbox boots.'
        }
      >
        {!booted && <FilesystemFields value={value.filesystem ?? {}} onChange={(filesystem) => set({ filesystem })} />}
        <IsolationField value={value.min_isolation} onChange={(min_isolation) => set({ min_isolation })} />
      </Section>
      <Section
        title="On trial"
        hint="A second policy that blocks nothing. What it would block is recorded in the audit log."
      >
        <Checkbox
          label="Try a stricter policy"
          checked={onTrial}
          onChange={(on) => set({ monitor: on ? { network: { allow: [] } } : undefined })}
        />
        {onTrial && (
          <>
            <Lines
              label="Profiles on trial"
              notation={verbatim}
              value={monitor.profiles}
              onChange={(profiles) => set({ monitor: { ...monitor, profiles } })}
            />
            <NetworkRuleFields
              value={monitor.network ?? {}}
              onChange={(network) =>
                set({ monitor: { ...monitor, network: { ...network, allow: network.allow ?? [] } } })
              }
            />
            <CommandFields
              value={monitor.commands ?? {}}
              onChange={(commands) => set({ monitor: { ...monitor, commands } })}
            />
          </>
        )}
      </Section>
    </fieldset>
  )
}

export function CeilingEditor({ value, onChange }: Editing<Schema<'Ceiling'>>) {
  const set = (change: Schema<'Ceiling'>) => onChange({ ...value, ...change })
  const { network = {} } = value
  return (
    <fieldset className="policy-editor" aria-label="Ceiling">
      <Section title="Network" hint={networkHint}>
        {/* An empty list admits nothing, and a missing one any particular host. */}
        <Checkbox
          label="Admit only the hosts listed here"
          hint="Otherwise a sandbox can be allowed any particular host, but not the whole internet. List * to admit that."
          checked={network.allow !== undefined}
          onChange={(on) => set({ network: { ...network, allow: on ? [] : undefined } })}
        />
        <div className="grid-2">
          {network.allow && (
            <Lines
              label="Admitted hosts"
              placeholder="*.example.com"
              notation={networkRule}
              value={network.allow}
              onChange={(allow) => set({ network: { ...network, allow } })}
            />
          )}
          <Lines
            label="Denied hosts"
            placeholder="internal.example.com"
            notation={networkRule}
            value={network.deny}
            onChange={(deny) => set({ network: { ...network, deny: orNothing(deny) } })}
          />
        </div>
        <NetworkLimitFields value={network} onChange={(limited) => set({ network: limited })} />
        <Checkbox
          label="Ports can be made public"
          checked={value.public_ports !== false}
          onChange={(on) => set({ public_ports: on ? undefined : false })}
        />
      </Section>
      <Section title="Commands" hint={commandsHint}>
        <CommandFields value={value.commands ?? {}} onChange={(commands) => set({ commands })} />
      </Section>
      <Section title="Machine" hint="A sandbox that falls short runs on, but cannot be resumed, forked or rolled back.">
        <FilesystemFields value={value.filesystem ?? {}} onChange={(filesystem) => set({ filesystem })} />
        <IsolationField value={value.min_isolation} onChange={(min_isolation) => set({ min_isolation })} />
      </Section>
    </fieldset>
  )
}
