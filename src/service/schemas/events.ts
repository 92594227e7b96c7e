import * as v from 'valibot'
import { list, unsupported } from './common.js'

const MAX_BLOCKS = 1000

const textBlock = v.strictObject({ type: v.literal('text'), text: v.string() })
const sources = [
  v.strictObject({ type: v.literal('base64'), media_type: v.string(), data: v.string() }),
  v.strictObject({ type: v.literal('url'), url: v.pipe(v.string(), v.url()) }),
  v.strictObject({ type: v.literal('file'), file_id: v.string() }),
] as const
const textSource = v.strictObject({ type: v.literal('text'), media_type: v.literal('text/plain'), data: v.string() })

const blocks = [
  textBlock,
  v.strictObject({ type: v.literal('image'), source: v.variant('type', sources) }),
  v.strictObject({
    type: v.literal('document'),
    source: v.variant('type', [...sources, textSource]),
    title: v.nullish(v.string()),
    context: v.nullish(v.string()),
  }),
] as const

const searchResult = v.strictObject({
  type: v.literal('search_result'),
  source: v.string(),
  title: v.string(),
  content: list(textBlock, MAX_BLOCKS),
  citations: v.strictObject({ enabled: v.boolean() }),
})

export const userMessage = v.strictObject({
  type: v.literal('user.message'),
  content: v.pipe(
    list(v.variant('type', blocks), MAX_BLOCKS),
    v.check((content) => content.some((block) => block.type !== 'text' || block.text.trim()), 'must not be empty'),
  ),
})

const userEvent = v.variant('type', [
  userMessage,
  v.strictObject({ type: v.literal('user.interrupt'), session_thread_id: unsupported() }),
  v.strictObject({
    type: v.literal('user.tool_confirmation'),
    tool_use_id: v.string(),
    result: v.picklist(['allow', 'deny']),
    deny_message: v.nullish(v.string()),
  }),
  v.strictObject({
    type: v.literal('user.custom_tool_result'),
    custom_tool_use_id: v.string(),
    content: v.optional(list(v.variant('type', [...blocks, searchResult]), MAX_BLOCKS)),
    is_error: v.nullish(v.boolean()),
  }),
])

export const eventBatch = v.strictObject({ events: v.pipe(list(userEvent, 256), v.minLength(1, 'must not be empty')) })

export type UserEvent = v.InferOutput<typeof userEvent>
