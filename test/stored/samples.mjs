// What the writer of the samples and their tests must agree on. The library is passed in, because their releases differ.
export const SESSION_ID = '5e551000-0000-4000-8000-000000000001'
export const PROJECT_KEY = 'bookshop'

export const FILES = {
  'stock.txt': 'Dune\n',
  'CLAUDE.md': 'Prices are in euros.\n',
  '.claude/skills/pricing/SKILL.md': '---\ndescription: Sets prices\n---\nRound to whole euros.\n',
}

/** Replies that bring out the built-in prompts, reminders and usual error texts. */
export function tourModel({ calls, says, scriptedModel }, cwd) {
  const file_path = `${cwd}/stock.txt`
  const delegate = (subagent_type) =>
    calls('Agent', { subagent_type, description: 'Count', prompt: 'Count the books.', run_in_background: false })
  return scriptedModel([
    [calls('Edit', { file_path, old_string: 'Dune', new_string: 'Emma' }), calls('Read', { file_path })],
    [
      calls('Edit', { file_path, old_string: 'Ulysses', new_string: 'Emma' }),
      calls('Read', { file_path: `${cwd}/missing.txt` }),
      calls('Read', {}),
      calls('Reed', {}),
      calls('Bash', { command: 'true' }),
      calls('Bash', { command: 'cat stock.txt; false' }),
      calls('Bash', { command: 'rm stock.txt' }),
      calls('Skill', { skill: 'pricing' }),
      calls('mcp__shop__price', {}),
    ],
    ...['Explore', 'counter'].flatMap((type) => [delegate(type), says('One.')]),
    { content: [says('There is')], stop_reason: 'max_tokens' },
    says('one book.'),
    says('<summary>One book.</summary>'),
    says('Buy more.'),
  ])
}

/** A user's program, whose own texts are in `texts`. Returns its last result. */
export async function runTour({ createSdkMcpServer, query, tool }, options, texts = {}) {
  const {
    prompt = 'Check the stock.',
    append = 'You run a bookshop.',
    agentPrompt = 'You count.',
    agentDescription = 'Counts books',
    hookContext = 'It is a holiday.',
    refusal = 'Nothing is deleted here.',
    toolDescription = 'Gives a price',
    toolResult = '9 euros',
    focus = 'Keep the titles.',
  } = texts
  const price = tool('price', toolDescription, {}, async () => ({ content: [{ type: 'text', text: toolResult }] }))
  const addContext = async () => ({
    hookSpecificOutput: { hookEventName: 'UserPromptSubmit', additionalContext: hookContext },
  })
  let result
  for (const [text, permissionMode] of [[prompt], [`/compact ${focus}`], ['What next?', 'plan']]) {
    const all = {
      model: 'claude-sonnet-4-6',
      systemPrompt: { type: 'preset', preset: 'claude_code', append },
      settingSources: ['project'],
      agents: { counter: { description: agentDescription, prompt: agentPrompt, tools: ['Read'] } },
      mcpServers: { shop: createSdkMcpServer({ name: 'shop', tools: [price] }) },
      hooks: { UserPromptSubmit: [{ hooks: [addContext] }] },
      canUseTool: async (_, { command }) =>
        command?.startsWith('rm') ? { behavior: 'deny', message: refusal } : { behavior: 'allow' },
      permissionMode,
      resume: result?.session_id,
      ...options,
    }
    for await (const message of query({ prompt: text, options: all })) if (message.type === 'result') result = message
  }
  return result
}
