// Sorts the hooks of a file into those that can run and those that cannot, and reports the latter.
import type { Settings } from '../../api/index.js'
import type { FileHook, FileHookMatcher, HookSet } from '../../ports/project.js'
import { head } from '../../util/text.js'
import { matchesUrl } from './server-policy.js'

const MAX_HOOKS = 1000
const MAX_REPORTED = 10
const COMMON_FIELDS = ['type', 'if', 'timeout', 'onFailure', 'once', 'async']
const FIELDS: Record<string, readonly string[]> = {
  command: [...COMMON_FIELDS, 'command', 'args', 'shell'],
  http: [...COMMON_FIELDS, 'url', 'headers', 'allowedEnvVars'],
}

/** Stands in for a hook that failed the check of settings, so that a guard with a slip in it still refuses. */
export const MALFORMED_HOOK = { type: 'malformed' }

type CheckedHooks = NonNullable<Settings['hooks']>
type WrittenHook = { type: string; url?: string; shell?: string; allowedEnvVars?: string[]; asyncRewake?: boolean }

/** `source` names the file in reports. */
export function createHookSet(
  checked: CheckedHooks,
  source: string,
  { settings, warn }: { settings: Settings; warn(text: string): void },
): HookSet {
  const reports = new Set<string>()
  function report(text: string): void {
    if (reports.size < MAX_REPORTED) reports.add(`${source}: ${text}.`)
  }
  function convert(event: string, written: WrittenHook): FileHook {
    const hook = { ...written, ...(written.asyncRewake && { async: true }) }
    const problem = findProblem(written, settings)
    if (problem) {
      report(`a ${event} hook cannot run, because ${problem}`)
      return { ...hook, type: 'unrunnable', problem: `${problem} (${source})` }
    }
    const ignored = Object.keys(written).filter((field) => !FIELDS[written.type]?.includes(field))
    for (const field of ignored) report(`the hook field ${head(field, 100)} has no effect`)
    const { httpHookAllowedEnvVars: permitted } = settings
    if (permitted) hook.allowedEnvVars = permitted.filter((name) => written.allowedEnvVars?.includes(name))
    return hook as FileHook
  }

  const isTooMany = Object.values(checked).flatMap((groups) => groups.flatMap(({ hooks }) => hooks)).length > MAX_HOOKS
  if (isTooMany) report(`none of its hooks can run, because there are more than ${MAX_HOOKS}`)
  const hooks: Record<string, FileHookMatcher[]> = {}
  for (const [event, groups] of Object.entries(checked)) {
    hooks[event] = isTooMany
      ? [{ hooks: [{ type: 'unrunnable', problem: `${source} has more than ${MAX_HOOKS} hooks` }] }]
      : groups.map(({ matcher, hooks }) => ({ matcher, hooks: hooks.map((hook) => convert(event, hook)) }))
  }
  for (const text of reports) warn(text)
  return { hooks }
}

function findProblem({ type, shell, url = '' }: WrittenHook, { allowedHttpHookUrls }: Settings): string | undefined {
  if (type === MALFORMED_HOOK.type) return 'it is malformed'
  if (type === 'command') return shell && shell !== 'bash' ? `its shell "${head(shell, 100)}" is not bash` : undefined
  if (type !== 'http') return `its type "${head(type, 100)}" is not supported`
  if (!/^https?:/i.test(url) || !URL.canParse(url)) return 'its url is not an http or https address'
  const isAllowed = allowedHttpHookUrls?.some((pattern) => matchesUrl(pattern, url)) ?? true
  return isAllowed ? undefined : 'allowedHttpHookUrls does not list its url'
}
