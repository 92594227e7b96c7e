// How to run git in a repository whose configuration may be a stranger's, without running what that names.

/** An empty list of protocols keeps a partial clone from fetching, and an index that is not written runs no hook. */
export const SAFE_GIT_VARIABLES = { GIT_ALLOW_PROTOCOL: '', GIT_OPTIONAL_LOCKS: '0', AGENT_KERNEL_BLANK: '' }

export const LIST_CONFIG_KEYS = ['config', '--list', '--name-only', '--null']

/** The flags that blank each setting which names a program. No flag turns filters off, so each goes by its name. */
export function buildSafeGitFlags(configKeys: readonly string[]): string[] {
  const filters = configKeys.filter((key) => key.startsWith('filter.'))
  if (filters.some((key) => key.includes('\ufffd'))) {
    throw new Error("Git's configuration has a filter whose name is not UTF-8, so it cannot be turned off.")
  }
  // Unlike -c, this form takes a key with "=" in it.
  return ['core.fsmonitor', ...filters].map((key) => `--config-env=${key}=AGENT_KERNEL_BLANK`)
}
