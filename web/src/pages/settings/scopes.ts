import type { Scope } from '@/api'

// A scope that the API gains fails the type check until it is described here.
export const scopeHints: Record<Exclude<Scope, '*'>, string> = {
  'sandboxes:read': 'List and inspect sandboxes',
  'sandboxes:write': 'Create, pause, fork and delete',
  'sandboxes:widen': "Widen a sandbox's policy",
  'commands:read': 'See processes and their output',
  'commands:write': 'Run commands and terminals',
  'files:read': 'Download files',
  'files:write': 'Upload and remove files',
  'snapshots:read': 'List snapshots',
  'snapshots:write': 'Take and delete snapshots',
  'volumes:read': 'List volumes and read their files',
  'volumes:write': 'Create, change and delete volumes',
  'ports:connect': "Reach a sandbox's ports",
  'ports:share': 'Make a port public',
  'approvals:read': 'See approvals',
  'approvals:ask': 'Ask for more access',
  'approvals:decide': 'Grant and deny',
  'templates:read': 'See templates and builds',
  'templates:write': 'Build and delete templates',
  'secrets:read': 'List secrets, without values',
  'secrets:write': 'Set and delete secrets',
  'secrets:use': 'Give a secret to a sandbox',
  'policies:read': 'See profiles and the ceiling',
  'policies:write': 'Change profiles',
  'keys:read': 'List keys and tokens',
  'keys:write': 'Create, rotate and revoke keys',
  'members:read': 'List members',
  'members:write': 'Invite and remove members',
  'webhooks:read': 'See webhooks and deliveries',
  'webhooks:write': 'Change webhooks',
  'audit:read': 'Read the audit log',
  'usage:read': 'See the quota and usage',
}

export const allScopes = Object.keys(scopeHints) as Scope[]

/** Enough to work in sandboxes, and nothing that loosens their limits. */
export const agentScopes: Scope[] = [
  ...allScopes.filter((scope) => /^(sandboxes|commands|files|snapshots):(read|write)$/.test(scope)),
  'ports:connect',
  'approvals:read',
  'approvals:ask',
  'templates:read',
]
