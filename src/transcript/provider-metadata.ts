// Some servers want data back for which the Messages API has no field. It is kept as the signature of a thinking block,
// so it is stored and resumed with the reply, and dropped with all other thinking when the model changes.
import type { Block } from '../api/wire.js'

export const METADATA_PREFIX = 'agent-kernel:'

export function hasProviderMetadata(block: Block | undefined): boolean {
  return block?.type === 'thinking' && String(block.signature).startsWith(METADATA_PREFIX)
}
