/** Quotes as a shell would need, so that the ends of each argument can be seen. */
export function commandLine({ command, argv = [] }: { command?: string; argv?: string[] }): string {
  return (
    command ??
    argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ')
  )
}
