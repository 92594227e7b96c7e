// Finds the conversation in a transcript: a tree with abandoned branches, compactions and, after a crash, damage.
import type { Block } from '../api/wire.js'
import { isRecord } from '../util/objects.js'
import { forEachInSlices } from '../util/time-slice.js'
import { type BoundaryEntry, type Entry, type TreeEntry, toBlocks } from './entries.js'
import { withoutBrokenReply } from './progress.js'

/** Real compactions keep a short tail. Without a bound, boundaries that each named all before them would take for ever. */
const SEGMENT_STEPS_PER_ENTRY = 4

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
  /** How many more entries may be walked in search of preserved segments. */
  segmentSteps: number
  /** The leaf that the last `last-prompt` names, and the line on which it does. */
  pin?: { uuid: unknown; line: number }
}

/** The live branch, from the root or the last compaction to the leaf. `undefined` if `at` is not in the transcript. */
export async function buildChain(
  entries: readonly Entry[],
  options: ChainOptions = {},
): Promise<TreeEntry[] | undefined> {
  const tree = await buildTree(entries, options.sidechain ?? false)
  const leaf = options.at === undefined ? await findLeaf(tree) : tree.nodes.get(options.at)
  if (!leaf) return options.at === undefined ? [] : undefined
  const branch = new Set<ChainNode>()
  await forEachInSlices(walkUp(tree.moved.get(leaf) ?? { node: leaf }), (node) => branch.add(node))
  const chain = await withParallelResults(branch)
  // An end that somebody chose stays, even in the middle of a reply.
  const isChosen = options.at !== undefined || leaf.source.uuid === tree.pin?.uuid
  return isChosen ? chain : withoutBrokenReply(chain)
}

async function buildTree(entries: readonly Entry[], sidechain: boolean): Promise<EntryTree> {
  const tree: EntryTree = { nodes: new Map(), moved: new Map(), segmentSteps: SEGMENT_STEPS_PER_ENTRY * entries.length }
  await forEachInSlices(entries.entries(), ([line, source]) => {
    if (!isRecord(source) || (source.isSidechain === true && !sidechain)) return
    if (source.type === 'last-prompt') {
      if (source.leafUuid) tree.pin = { uuid: source.leafUuid, line }
    } else if (typeof source.uuid === 'string' && !tree.nodes.has(source.uuid)) {
      const entry = toTreeEntry(source)
      if (entry || 'parentUuid' in source) tree.nodes.set(source.uuid, { source, entry, line })
    }
  })
  await link(tree)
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

function isMark({ type, prompt, system, tools, uuids }: Record<string, unknown>): boolean {
  if (type === 'agent_kernel_prefix') return isStrings(system) && Array.isArray(tools) && tools.every(isRecord)
  if (type === 'agent_kernel_withdrawn') return isStrings(uuids)
  return type === 'queued_command' ? isContent(prompt) : typeof type === 'string' && type.startsWith('agent_kernel_')
}

function isContent(content: unknown): content is string | Block[] {
  if (!Array.isArray(content)) return typeof content === 'string'
  return content.every(isBlock)
}

function isBlock(block: unknown): boolean {
  if (!isRecord(block)) return false
  if (block.type === 'text') return typeof block.text === 'string'
  if (block.type === 'tool_result') return isContent(block.content ?? '')
  if (block.type === 'document') return isRecord(block.source) && block.source.data !== null
  return typeof block.type === 'string'
}

function isStrings(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === 'string')
}

async function link(tree: EntryTree): Promise<void> {
  const { nodes, moved } = tree
  const awaitingAnchor = new Map<unknown, ChainNode[]>()
  let previous: ChainNode | undefined
  await forEachInSlices(nodes.values(), (node) => {
    const { uuid, parentUuid, compactMetadata } = node.source
    if (node.entry?.type === 'system') {
      if (isRecord(compactMetadata)) awaitingAnchor.set(...findPreserved(compactMetadata, tree))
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
  })
}

function findPreserved(metadata: Record<string, unknown>, tree: EntryTree): [anchor: unknown, preserved: ChainNode[]] {
  const { preservedMessages: listed, preservedSegment: segment } = metadata
  if (isRecord(listed) && Array.isArray(listed.uuids)) {
    return [listed.anchorUuid, listed.uuids.flatMap((uuid) => tree.nodes.get(uuid) ?? [])]
  }
  const tail = isRecord(segment) && tree.nodes.get(segment.tailUuid)
  if (!tail) return [undefined, []]
  const upward: ChainNode[] = []
  for (const node of walkUp({ node: tail })) {
    if (tree.segmentSteps-- <= 0) break
    upward.push(node)
    if (node.source.uuid === segment.headUuid) return [segment.anchorUuid, upward.reverse()]
  }
  return [undefined, []]
}

/**
 * Finds the last message of the file, or the last that descends from the pinned leaf. A boundary with nothing after it
 * is an interrupted compaction, and is skipped.
 */
async function findLeaf({ nodes, pin }: EntryTree): Promise<ChainNode | undefined> {
  const live = new Set<ChainNode | undefined>()
  const pinned = nodes.get(pin?.uuid)
  let leaf = pinned
  await forEachInSlices(nodes.values(), (node) => {
    const isBoundary = node.entry?.type === 'system'
    const parent = isBoundary ? nodes.get(node.source.logicalParentUuid) : node.parent?.node
    const startsAnew = pin && !node.parent && node.line > pin.line
    const followsPin = live.has(parent) || live.has(nodes.get(node.source.parentUuid))
    if (pinned && node !== pinned && !followsPin && !startsAnew) return
    live.add(node)
    if (node.entry && !isBoundary) leaf = node
  })
  return leaf
}

/** From a position to its root. Among preserved entries, one may come twice. */
function* walkUp(end: ChainPosition): Generator<ChainNode> {
  const visited = new Set<ChainNode>()
  for (let at: ChainPosition | undefined = end; at && !visited.has(at.node); at = at.node.parent) {
    const { preserved = [] } = at.node
    for (let index = (at.kept ?? preserved.length) - 1; index >= 0; index--) {
      visited.add(preserved[index] as ChainNode)
      yield preserved[index] as ChainNode
    }
    visited.add(at.node)
    yield at.node
  }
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
async function withParallelResults(upward: Set<ChainNode>): Promise<TreeEntry[]> {
  const branch = [...upward].reverse()
  const chain: TreeEntry[] = []
  await forEachInSlices(groupRounds(branch), (round) => {
    gatherSideBranches(round, upward)
    for (const { entry } of [...round.blocks, ...round.results, ...round.notes]) if (entry) chain.push(entry)
  })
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
    const isResult = answeredCallIds(member.entry).length > 0
    for (const child of member.children ?? []) {
      if (taken.has(child) || child.line > limit) continue
      const answers = answeredCallIds(child.entry)
      if (isSameReply(child, last) && !isResult) blocks.push(child)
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
