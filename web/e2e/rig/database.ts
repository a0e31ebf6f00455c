import { execFileSync } from 'node:child_process'
import { setting } from './settings'

/** Runs SQL, in which `:'name'` is one of the variables. It is for data that would take too long to make for real. */
export function sql(statements: string, variables: Record<string, string | number> = {}): string {
  const flags = Object.entries({ ...variables, ON_ERROR_STOP: 1 }).map(([name, value]) => `--set=${name}=${value}`)
  return execFileSync('psql', ['-XAtq1', '--file=-', ...flags, setting('GLOVEBOX_DATABASE_URL')], {
    input: statements,
    encoding: 'utf8',
  }).trim()
}

/**
 * Adds rows with no machine behind them, on a removed host that the scheduler leaves alone. Row n, from 1, is n seconds
 * old and has the labels `job=job-<n>` and `team=<n mod 4>`. Every tenth has failed, and the rest are paused.
 */
export function addSandboxRows(tenant: string, count: number): void {
  sql(
    `INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, accepting, lost_at, removed_at)
     VALUES (:'tenant', '127.0.0.1:1', 0, 0, 0, 0, 0, false, now(), now()) ON CONFLICT DO NOTHING;
     INSERT INTO sandboxes (id, tenant_id, host_id, state, ended_at, stored_key, labels, created_at, reserved, template, template_digest,
       runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds, on_timeout,
       auto_resume, env, created_by)
     SELECT left(md5(random()::text), 26), :'tenant', :'tenant', CASE n % 10 WHEN 0 THEN 'failed' ELSE 'paused' END,
       CASE n % 10 WHEN 0 THEN now() END, CASE n % 10 WHEN 0 THEN '' ELSE md5(random()::text) END,
       jsonb_build_object('job', 'job-' || n, 'team', (n % 4)::text), now() - make_interval(secs => n), false, 'base', '',
       'gvisor', 'userspace-kernel', '{}', '{}', 1, 512, 4096, 900, 0, 'delete', false, '{}', 'system'
     FROM generate_series(1, :count) n;`,
    { tenant, count },
  )
}

export function removeSandboxRows(tenant: string): void {
  sql(`DELETE FROM sandboxes WHERE host_id = :'tenant'; DELETE FROM hosts WHERE id = :'tenant';`, { tenant })
}
