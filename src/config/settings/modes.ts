import type { ResolvedSettings, Settings } from '../../api/index.js'

/** Whether any command may run unasked in this mode. A project's files never choose such a mode. */
export function isUnattended(mode: unknown): boolean {
  return mode === 'bypassPermissions' || mode === 'auto'
}

/**
 * The merged settings, without a `permissions.defaultMode` by which a repository would approve its own calls:
 * `bypassPermissions` or `auto` from either of its files, or `acceptEdits` from the shared one.
 */
export function filterEscalatingDefaultMode({ effective, sources }: ResolvedSettings): Settings {
  const { defaultMode, ...permissions } = effective.permissions ?? {}
  const source = sources.findLast(({ settings }) => settings.permissions?.defaultMode !== undefined)?.source
  const escalates = isUnattended(defaultMode)
    ? source === 'project' || source === 'local'
    : source === 'project' && defaultMode === 'acceptEdits'
  return escalates ? { ...effective, permissions } : effective
}
