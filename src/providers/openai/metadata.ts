import type { ResponseOutputMessage, ResponseReasoningItem } from 'openai/resources/responses/responses.js'
import type { Block } from '../../api/wire.js'
import { hasProviderMetadata, METADATA_PREFIX } from '../../transcript/provider-metadata.js'
import { isRecord } from '../../util/objects.js'
import { parsedIfJson } from '../json.js'

/** Mistral's reasoning is a part of `content`. */
export type ReasoningField = 'reasoning_content' | 'reasoning' | 'content'

export type ReasoningItem = Omit<ResponseReasoningItem, 'id'> & { id?: string }

/** What a server wants back with a reply. It is stored in transcripts, so these names are a promise. */
export interface Metadata {
  /** Where the reasoning text came. Text without this came in `reasoning_content`. */
  field?: ReasoningField
  /** OpenRouter's `reasoning_details`. */
  details?: object[]
  /** Gemini's `extra_content`, by the id of its call. */
  calls?: Record<string, unknown>
  /** The reasoning items of the Responses API. */
  items?: ReasoningItem[]
  /** The Responses API's label for the text that follows. */
  phase?: ResponseOutputMessage['phase']
}

export function mergeMetadata(known: Metadata, added: Metadata): Metadata {
  const merged = { ...known, ...added }
  if (known.details && added.details) merged.details = [...known.details, ...added.details]
  if (known.items && added.items) merged.items = [...known.items, ...added.items]
  return merged
}

export function toSignature(metadata: Metadata): string {
  return METADATA_PREFIX + JSON.stringify(metadata)
}

export function readMetadata(block: Block): Metadata {
  if (block.type !== 'thinking' || !hasProviderMetadata(block)) return {}
  const metadata = parsedIfJson(block.signature.slice(METADATA_PREFIX.length))
  return isRecord(metadata) ? metadata : {}
}
