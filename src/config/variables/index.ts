import * as v from 'valibot'
import type { Environment } from '../../util/objects.js'
import { AGENT_VARIABLES } from './agent.js'

export const VARIABLES = { ...AGENT_VARIABLES }

/** The variables that are set, each as its schema reads it. */
export type Variables = {
  readonly [Name in keyof typeof VARIABLES]?: v.InferOutput<(typeof VARIABLES)[Name]['schema']>
}

/** A blank variable counts as unset, and the line end that a pasted key brings along is dropped. */
export function readVariables(env: Environment): Variables {
  const variables: Record<string, unknown> = {}
  for (const [name, { schema }] of Object.entries(VARIABLES)) {
    const given = env[name]?.trim()
    const result = given ? v.safeParse(schema, given) : undefined
    if (result?.success) variables[name] = result.output
  }
  return Object.freeze(variables)
}
