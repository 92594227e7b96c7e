// Checking a value against a schema can take for ever: a pattern backtracks, `uniqueItems` is quadratic and nested
// alternatives are exponential. So a check that is not soon over is stopped, and done again on a thread.
import { once } from 'node:events'
import type { OutputUnit, Validator } from '@cfworker/json-schema'
import type { JsonSchema } from '../../api/wire.js'
import { ToolError } from '../../ports/tool.js'
import { withDeadline } from '../../util/deadline.js'
import { Semaphore } from '../../util/semaphore.js'
import { errorCode, errorMessage } from '../../util/text.js'

const INLINE_MS = 50
const THREAD_MS = 10_000
const THREAD_HEAP_MB = 128
const MAX_ERRORS = 200

const THREAD_SOURCE = `
  import('node:worker_threads').then(({ parentPort, workerData: { library, schema, value } }) => {
    const { Validator } = new Function('exports', library + '; return exports')({})
    parentPort.postMessage(new Validator(schema, '2020-12', false).validate(value).errors.slice(0, ${MAX_ERRORS}))
  })`

const validators = new WeakMap<JsonSchema, Validator>()
/** Process-wide, like the processors. */
const threads = new Semaphore(2)

/** The first ways in which a value misses a schema. Only for a check that is known to be quick. */
export async function checkSchema(value: unknown, schema: JsonSchema): Promise<OutputUnit[]> {
  const validator = validators.get(schema) ?? (await createValidator(schema))
  return validator.validate(value).errors.slice(0, MAX_ERRORS)
}

/** Like `checkSchema`, for any value and schema. Throws if the check cannot be finished. */
export async function checkSchemaWithinLimits(
  value: unknown,
  schema: JsonSchema,
  signal: AbortSignal,
): Promise<OutputUnit[]> {
  const validator = validators.get(schema) ?? (await createValidator(schema))
  const { runInNewContext } = await import('node:vm')
  const check = (): OutputUnit[] => validator.validate(value).errors.slice(0, MAX_ERRORS)
  try {
    return runInNewContext('check()', { check }, { timeout: INLINE_MS })
  } catch (error) {
    // The library overflows the stack on a long list of errors, and a thread's stack is deeper.
    if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT' && !(error instanceof RangeError)) throw error
  }
  const limit = { ms: THREAD_MS, message: `it took over ${THREAD_MS / 1000} seconds`, signals: [signal] }
  try {
    return await threads.run(() => withDeadline(limit, (stop) => checkOnThread(value, schema, stop)), signal)
  } catch (cause) {
    throw new ToolError(`The input could not be checked against its schema: ${errorMessage(cause)}. Send less.`)
  }
}

async function createValidator(schema: JsonSchema): Promise<Validator> {
  const { Validator } = await import('@cfworker/json-schema')
  // The library writes into the schema that it is given.
  const validator = new Validator(structuredClone(schema), '2020-12', false)
  validators.set(schema, validator)
  return validator
}

async function checkOnThread(value: unknown, schema: JsonSchema, signal: AbortSignal): Promise<OutputUnit[]> {
  const [{ Worker }, { default: library }] = await Promise.all([import('node:worker_threads'), import('#json-schema')])
  const thread = new Worker(THREAD_SOURCE, {
    eval: true,
    execArgv: [],
    env: {},
    workerData: { library, schema, value },
    resourceLimits: { maxOldGenerationSizeMb: THREAD_HEAP_MB },
  })
  // An error may still come after the deadline.
  thread.on('error', () => {})
  try {
    const [errors] = await once(thread, 'message', { signal })
    return errors
  } catch (error) {
    signal.throwIfAborted()
    if (errorCode(error) !== 'ERR_WORKER_OUT_OF_MEMORY') throw error
    throw new Error(`it needed over ${THREAD_HEAP_MB} MB`)
  } finally {
    await thread.terminate()
  }
}
