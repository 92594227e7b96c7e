// Turns hooks as they are written into a table by event.
import type { HookCallback, Options } from '../api/index.js'
import type { CommandHook, FileHook, HookControls, HookSet } from '../ports/project.js'
import { errorMessage } from '../util/text.js'
import { compileMatcher, type Matcher } from './matcher.js'

export type HookAction =
  | Exclude<FileHook, CommandHook>
  | (CommandHook & Pick<HookSet, 'env'>)
  | (HookControls & { type: 'callback'; callback: HookCallback })

export type Hook = HookAction & { matches: Matcher }
export type HookTable = ReadonlyMap<string, readonly Hook[]>

export function buildHookTable(
  callbacks: Options['hooks'],
  sets: readonly HookSet[],
  warn: (text: string) => void,
): HookTable {
  const table = new Map<string, Hook[]>()
  function register(event: string, matcher: string | undefined, actions: HookAction[]): void {
    if (actions.length === 0) return
    let matches: Matcher
    try {
      matches = compileMatcher(matcher)
    } catch (error) {
      const problem = `its matcher is broken: ${errorMessage(error)}`
      warn(`A ${event} hook cannot run, because ${problem}`)
      matches = () => Promise.reject(new Error(problem))
    }
    const hooks = table.get(event) ?? []
    for (const action of actions) hooks.push({ ...action, matches })
    table.set(event, hooks)
  }

  for (const [event, groups] of Object.entries(callbacks ?? {})) {
    for (const { matcher, hooks, timeout, onFailure } of groups || []) {
      const actions = hooks.map((callback): HookAction => ({ type: 'callback', callback, timeout, onFailure }))
      register(event, matcher, actions)
    }
  }
  for (const { hooks: byEvent, env } of sets) {
    for (const [event, groups = []] of Object.entries(byEvent)) {
      for (const { matcher, hooks } of groups) {
        const actions = hooks.map((hook) => (hook.type === 'command' ? { ...hook, env } : hook))
        register(event, matcher, actions)
      }
    }
  }
  return table
}
