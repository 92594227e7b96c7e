// Reads a request's body and query.
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import * as v from 'valibot'
import { JsonScanner } from '../../util/json-scanner.js'
import { MAX_DEPTH } from '../../util/objects.js'
import { ApiError, refuse } from '../errors.js'
import type { KeyInfo } from '../keys.js'
import { parse } from '../schemas/common.js'

const MAX_BODY_BYTES = 32 * 2 ** 20
/** Values cost far more to parse than the same bytes of text. */
const MAX_VALUES = 100_000

export interface AppEnv {
  Bindings: HttpBindings
  Variables: {
    requestId: string
    key: KeyInfo
    workspace: string
    /** Whether the request's key still holds, for a request that lasts. */
    isKeyValid(): Promise<boolean>
  }
}

export type RequestContext = Context<AppEnv>

export async function readBody<Schema extends v.GenericSchema>(
  c: RequestContext,
  schema: Schema,
): Promise<v.InferOutput<Schema>> {
  readQuery(c, {})
  const chunks: Buffer[] = []
  let size = 0
  // Left open on a refusal, so that the client can be told.
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length
    if (size > MAX_BODY_BYTES) throw new ApiError(413, `The body is larger than ${MAX_BODY_BYTES / 2 ** 20} MB.`)
    chunks.push(chunk)
  }
  return parse(schema, parseJson(new TextDecoder().decode(Buffer.concat(chunks))))
}

/** `types[]=a` and `types=a` are the same. Older clients add `beta=true`, which means nothing. */
export function readQuery<Entries extends v.ObjectEntries>(
  c: RequestContext,
  entries: Entries,
): v.InferOutput<v.StrictObjectSchema<Entries, undefined>> {
  const pairs = Object.entries(c.req.queries())
    .map(([name, values]) => [name.replace(/\[\]$/, ''), values.length === 1 ? values[0] : values])
    .filter(([name, value]) => name !== 'beta' && value !== '')
  return parse(v.strictObject(entries), Object.fromEntries(pairs))
}

function parseJson(text: string): unknown {
  const { values, deepest } = new JsonScanner().scan(text)
  if (values > MAX_VALUES) refuse(`The body has more than ${MAX_VALUES} values.`)
  if (deepest > MAX_DEPTH) refuse(`The body is nested more than ${MAX_DEPTH} deep.`)
  try {
    return JSON.parse(text)
  } catch {
    // The parser's own message would quote the body.
    return refuse('The body is not JSON.')
  }
}
