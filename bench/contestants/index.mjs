// Who takes part. An adapter's default export takes a job and returns `ask`, which runs one query in a new session
// and returns { text, streamed, results, resultAt? }: final text, all text deltas, count of successful tool results.

const QUERY = { adapter: 'query', persists: true, tools: { read: 'Read', glob: 'Glob', grep: 'Grep', bash: 'Bash' } }
const PI = {
  adapter: 'pi',
  inProcessPeer: true,
  persists: true,
  prompts: ['default'],
  tools: { read: 'read', glob: 'find', grep: 'grep', bash: 'bash' },
  pathKey: 'path',
}
const AI_SDK = { adapter: 'ai-sdk', inProcessPeer: true, tools: { read: 'read' } }

/** `tools` gives each contestant's own name for a kind of tool. */
export const CONTESTANTS = {
  kernel: { ...QUERY, prompts: ['default', 'preset'] },
  'kernel-bun': { ...QUERY, usesBun: true },
  reference: { ...QUERY, prompts: ['default', 'preset'], packageName: '@anthropic-ai/claude-agent-sdk' },
  pi: { ...PI, needsNode: 22 },
  'pi-0.74': PI,
  'ai-sdk': { ...AI_SDK, needsNode: 22 },
  'ai-sdk-6': AI_SDK,
  'tool-runner': { adapter: 'tool-runner', inProcessPeer: true, tools: { read: 'read', grep: 'grep', bash: 'bash' } },
  floor: { adapter: 'floor', tools: { read: 'read', bash: 'bash' } },
}
