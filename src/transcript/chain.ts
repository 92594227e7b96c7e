// Finds the conversation in a transcript: a tree with abandoned branches, compactions and, after a crash, damage.
import type { Block } from '../api/wire.js'
import { isRecord } from '../util/objects.js'
import { type BoundaryEntry, type Entry, type TreeEntry, toBlocks } from './entries.js'
import { withoutBrokenReply } from './progress.js'

export interface ChainOptions {
  /** The entry to end at, in place of the transcript's leaf. */
  at?: string
  /** The transcript is a subagent's own, where every entry is on a side chain. */
  sidechain?: boolean
}

interface ChainNode {
  readonly source: Entry
  /** Absent where only the link is of use: the entry is malformed, or of a kind that we do not know. */
  readonly entry: TreeEntry | undefined
  readonly line: number
  parent?: ChainPosition
  children?: ChainNode[]
  /** Of a compaction's anchor: the earlier entries that follow it. */
  preserved?: ChainNode[]
}

/** A point in the conversation. An entry that a compaction preserved is at its anchor, after `kept` such entries. */
interface ChainPosition {
  node: ChainNode
  kept?: number
}

interface EntryTree {
  nodes: Map<unknown, ChainNode>
  /** Where the latest compaction to preserve an entry has put it. */
  moved: Map<ChainNode, ChainPosition>
  /** The leaf that the last `last-prompt` names, and the line on which it does. */
  pin?: { uuid: unknown; line: number }
}

/** The live branch, from the root or the last compaction to the leaf. `undefined` if `at` is not in the transcript. */
export function buildChain(entries: readonly Entry[], options: ChainOptions = {}): TreeEntry[] | undefined {
  const tree = buildTree(entries, options.sidechain ?? false)
  const leaf = options.at === undefined ? findLeaf(tree) : tree.nodes.get(options.at)
  if (!leaf) return options.at === undefined ? [] : undefined
  const chain = withParallelResults(branchTo(tree.moved.get(leaf) ?? { node: leaf }))
  // An end that somebody chose stays, even in the middle of a reply.
  const isChosen = options.at !== undefined || leaf.source.uuid === tree.pin?.uuid
  return isChosen ? chain : withoutBrokenReply(chain)
}

function buildTree(entries: readonly Entry[], sidechain: boolean): EntryTree {
  const tree: EntryTree = { nodes: new Map(), moved: new Map() }
  for (const [line, source] of entries.entries()) {
    if (!isRecord(source) || (source.isSidechain === true && !sidechain)) continue
    if (source.type === 'last-prompt') {
      if (source.leafUuid) tree.pin = { uuid: source.leafUuid, line }
    } else if (typeof source.uuid === 'string' && !tree.nodes.has(source.uuid)) {
      const entry = toTreeEntry(source)
      if (entry || 'parentUuid' in source) tree.nodes.set(source.uuid, { source, entry, line })
    }
  }
  link(tree)
  return tree
}

function toTreeEntry(source: Entry): TreeEntry | undefined {
  const { type, message, attachment } = source
  if (type === 'system') return source.subtype === 'compact_boundary' ? (source as BoundaryEntry) : undefined
  if (type === 'attachment') return isRecord(attachment) && isMark(attachment) ? (source as TreeEntry) : undefined
  if ((type !== 'user' && type !== 'assistant') || !isRecord(message) || !isContent(message.content)) return undefined
  if (type === 'user' || typeof message.content !== 'string') return source as TreeEntry
  return { ...source, message: { ...message, content: toBlocks(message.content) } } as TreeEntry
}

function isMark({ type, prompt }: Record<string, unknown>): boolean {
  return type === 'queued_command' ? isContent(prompt) : typeof type === 'string' && type.startsWith('agent_kernel_')
}

function isContent(content: unknown): content is string | Block[] {
  if (!Array.isArray(content)) return typeof content === 'string'
  return content.every((block) => isRecord(block) && typeof block.type === 'string')
}

function link({ nodes, moved }: EntryTree): void {
  const awaitingAnchor = new Map<unknown, ChainNode[]>()
  let previous: ChainNode | undefined
  for (const node of nodes.values()) {
    const { uuid, parentUuid, compactMetadata } = node.source
    if (node.entry?.type === 'system') {
      if (isRecord(compactMetadata)) awaitingAnchor.set(...preservedBy(compactMetadata, nodes))
    } else if (typeof parentUuid === 'string') {
      // If the parent's line is damaged, the previous entry stands in, so that the earlier history is kept.
      const parent = nodes.get(parentUuid) ?? previous
      if (parent) {
        node.parent = moved.get(parent) ?? { node: parent }
        parent.children ??= []
        parent.children.push(node)
      }
    }
    node.preserved = awaitingAnchor.get(uuid)
    for (const [index, kept] of node.preserved?.entries() ?? []) moved.set(kept, { node, kept: index + 1 })
    previous = node
  }
}

function preservedBy(
  metadata: Record<string, unknown>,
  nodes: EntryTree['nodes'],
): [anchor: unknown, preserved: ChainNode[]] {
  const { preservedMessages: listed, preservedSegment: segment } = metadata
  if (isRecord(listed) && Array.isArray(listed.uuids)) {
    return [listed.anchorUuid, listed.uuids.flatMap((uuid) => nodes.get(uuid) ?? [])]
  }
  const tail = isRecord(segment) && nodes.get(segment.tailUuid)
  if (!tail) return [undefined, []]
  const branch = branchTo({ node: tail })
  const head = branch.findIndex((node) => node.source.uuid === segment.headUuid)
  return [segment.anchorUuid, head < 0 ? [] : branch.slice(head)]
}

/**
 * Finds the last message of the file, or the last that descends from the pinned leaf. A boundary with nothing after it
 * is an interrupted compaction, and is skipped.
 */
function findLeaf({ nodes, pin }: EntryTree): ChainNode | undefined {
  const live = new Set<ChainNode | undefined>()
  const pinned = nodes.get(pin?.uuid)
  let leaf = pinned
  for (const node of nodes.values()) {
    const isBoundary = node.entry?.type === 'system'
    const parent = isBoundary ? nodes.get(node.source.logicalParentUuid) : node.parent?.node
    const startsAnew = pin && !node.parent && node.line > pin.line
    const followsPin = live.has(parent) || live.has(nodes.get(node.source.parentUuid))
    if (pinned && node !== pinned && !followsPin && !startsAnew) continue
    live.add(node)
    if (node.entry && !isBoundary) leaf = node
  }
  return leaf
}

function branchTo(end: ChainPosition): ChainNode[] {
  const upward = new Set<ChainNode>()
  for (
    let position: ChainPosition | undefined = end;
    position && !upward.has(position.node);
    position = position.node.parent
  ) {
    for (const kept of position.node.preserved?.slice(0, position.kept).reverse() ?? []) upward.add(kept)
    upward.add(position.node)
  }
  return [...upward].reverse()
}

/** A reply and the results of its calls. */
interface ReplyGroup {
  blocks: ChainNode[]
  results: ChainNode[]
  /** What lies among and after them, up to the next message. */
  notes: ChainNode[]
}

/**
 * Adds the blocks and results of parallel calls. When each result's parent is its own call, some of them lie on side
 * branches.
 */
function withParallelResults(branch: ChainNode[]): TreeEntry[] {
  const taken = new Set(branch)
  const chain: TreeEntry[] = []
  for (const round of groupRounds(branch)) {
    gatherSideBranches(round, taken)
    for (const { entry } of [...round.blocks, ...round.results, ...round.notes]) if (entry) chain.push(entry)
  }
  return chain
}

function* groupRounds(branch: ChainNode[]): Generator<ReplyGroup> {
  let round: ReplyGroup = { blocks: [], results: [], notes: [] }
  for (const node of branch) {
    const isOpen = !round.notes.at(-1)?.entry
    if (isOpen && round.results.length === 0 && isSameReply(node, round.blocks[0])) round.blocks.push(node)
    else if (isOpen && answeredCallIds(node.entry).length > 0) round.results.push(node)
    else if (isOpen && node.entry?.type !== 'assistant') round.notes.push(node)
    else {
      yield round
      const isReply = node.entry?.type === 'assistant'
      round = { blocks: isReply ? [node] : [], results: [], notes: isReply ? [] : [node] }
    }
  }
  yield round
}

function gatherSideBranches({ blocks, results, notes }: ReplyGroup, taken: Set<ChainNode>): void {
  const last = blocks.at(-1)
  if (!last) return
  // A branch that leaves a reply before any result was cut there on purpose: what came later stays out.
  const limit = results.length > 0 ? Number.POSITIVE_INFINITY : last.line
  const answered = new Set(results.flatMap(({ entry }) => answeredCallIds(entry)))
  const members = [...blocks, ...results, ...notes.filter(({ entry }) => !entry)]
  const known = members.length
  for (const member of members) {
    for (const child of member.children ?? []) {
      if (taken.has(child) || child.line > limit) continue
      const answers = answeredCallIds(child.entry)
      if (isSameReply(child, last) && answeredCallIds(member.entry).length === 0) blocks.push(child)
      else if (answers.length > 0 && !answers.some((id) => answered.has(id))) results.push(child)
      else if (child.entry) continue
      for (const id of answers) answered.add(id)
      taken.add(child)
      members.push(child)
    }
  }
  if (members.length > known) for (const part of [blocks, results]) part.sort((a, b) => a.line - b.line)
}

function isSameReply({ entry }: ChainNode, other: ChainNode | undefined): boolean {
  if (entry?.type !== 'assistant' || other?.entry?.type !== 'assistant') return false
  return entry.message.id !== undefined && entry.message.id === other.entry.message.id
}

function answeredCallIds(entry: TreeEntry | undefined): string[] {
  if (entry?.type !== 'user' || typeof entry.message.content === 'string') return []
  return entry.message.content.flatMap((block) => (block.type === 'tool_result' ? [block.tool_use_id] : []))
}
