// A message completes a sentence whose subject is the path of the value.
import * as v from 'valibot'
import { HOOK_EVENTS } from '../../api/constants.js'
import { isRecord, isTooDeep } from '../../util/objects.js'
import { nearest } from '../../util/text.js'

type SchemaFields = Record<string, v.GenericSchema>

const AMOUNT = 'must be a number that is not negative'

export const text = v.string('must be a string')
export const flag = v.boolean('must be true or false')
export const amount = v.pipe(v.number(AMOUNT), v.minValue(0, AMOUNT))
export const texts = list(text)

export function enumSetting(names: readonly string[]): v.GenericSchema {
  return v.picklist(names, `must be ${names.map((name) => `"${name}"`).join(' or ')}`)
}

function list(item: v.GenericSchema): v.GenericSchema {
  return v.array(item, 'must be a list')
}

export const anyObject = v.custom<Record<string, unknown>>(isRecord, 'must be an object')

/** `null` counts as absent. */
const withoutNulls = v.transform((given: Record<string, unknown>) =>
  Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== undefined)),
)

export function record(member: v.GenericSchema, key: v.GenericSchema<string> = text): v.GenericSchema {
  return v.pipe(anyObject, withoutNulls, v.record(key, member))
}

/** Other keys pass, since other programs share these files, unless they are a known key in another letter case. */
export function object(optional: SchemaFields, required: SchemaFields = {}): v.GenericSchema {
  const fields: SchemaFields = { ...required }
  for (const [name, schema] of Object.entries(optional)) fields[name] = v.optional(schema)
  const spellings = new Map(Object.keys(fields).map((name) => [name.toLowerCase(), name]))

  const checkSpelling = v.rawCheck<Record<string, unknown>>(({ dataset, addIssue }) => {
    const input = dataset.value as Record<string, unknown>
    for (const [key, value] of Object.entries(input)) {
      const meant = spellings.get(key.toLowerCase()) ?? key
      if (meant === key) continue
      addIssue({ message: `must be spelled ${meant}`, path: [{ type: 'object', origin: 'key', input, key, value }] })
    }
  })
  return v.pipe(
    anyObject,
    withoutNulls,
    v.looseObject(fields, ({ expected }) => `needs ${expected}`),
    checkSpelling,
  )
}

export const environment = record(
  v.pipe(v.union([text, v.number(), flag], 'must be a string'), v.transform<string | number | boolean, string>(String)),
)

export const pluginSwitches = record(v.union([flag, v.array(text), anyObject], 'must be true or false'))

export const sandbox = object({
  enabled: flag,
  allowUnsandboxedCommands: flag,
  filesystem: anyObject,
  network: anyObject,
})

/** Every server is tested against every entry. */
const MAX_SERVER_LIST_CHARS = 32_768
export const serverMatchers = v.pipe(
  list(object({ serverName: text, serverCommand: texts, serverUrl: text })),
  v.check(
    (entries) => !isTooDeep(entries) && JSON.stringify(entries).length <= MAX_SERVER_LIST_CHARS,
    `is longer than ${MAX_SERVER_LIST_CHARS} characters`,
  ),
)

const prices = object({ cacheRead: amount, cacheWrite: amount }, { input: amount, output: amount })
export const pricing = object({ multiplier: amount, overrides: record(prices) })

const attributionTexts = object({ commit: text, pr: text })
export const attribution = v.lazy((value) => (typeof value === 'boolean' ? flag : attributionTexts))

const hookControls = {
  timeout: amount,
  if: text,
  onFailure: enumSetting(['continue', 'block']),
  async: flag,
  once: flag,
}
const commandHook = object({ ...hookControls, args: texts, shell: text }, { type: text, command: text })
const httpHook = object({ ...hookControls, headers: record(text), allowedEnvVars: texts }, { type: text, url: text })
const otherHook = object(hookControls, { type: text })
const hook = v.lazy((value) => {
  const type = isRecord(value) ? value.type : undefined
  if (type === 'http') return httpHook
  return type === 'command' ? commandHook : otherHook
})

const hookEvent = v.picklist(HOOK_EVENTS, ({ input }) => {
  const meant = nearest(String(input), HOOK_EVENTS)
  return `is not a hook event${meant ? ` (did you mean ${meant}?)` : ''}`
})

/** Each misspelled one is compared with all the known names. */
const MAX_EVENTS = 200

export const hooks = v.pipe(
  anyObject,
  v.maxEntries(MAX_EVENTS, `names more than ${MAX_EVENTS} events`),
  record(list(object({ matcher: text }, { hooks: list(hook) })), hookEvent) as v.GenericSchema<Record<string, unknown>>,
)
