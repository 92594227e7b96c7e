// What only a live service can prove. A check throws if it fails, and may return a remark. Its answer is drawn at
// random, so it cannot be guessed.
import { randomInt } from 'node:crypto'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { createSdkMcpServer, tool } from 'agent-kernel'
import { z } from 'zod'
import { writeFiles } from './folder.mjs'
import { drawStripes } from './png.mjs'
import { SAMPLE_REVIEW } from './review-tasks.mjs'
import { quote } from './show.mjs'

const READING = { tools: ['Read'] }
const RECALL = 'What was the door code? Answer from memory.'
const COLOURS = { red: [255, 0, 0], green: [0, 160, 0], blue: [0, 0, 255], yellow: [255, 255, 0], black: [0, 0, 0] }
/** Enough for 4,096 tokens, below which some services cache nothing. */
const CACHED_LINES = 450
const FEWEST_SAMPLE_FAULTS = 3

const drawCode = () => String(randomInt(100_000, 1_000_000))

function expect(isTrue, complaint) {
  if (!isTrue) throw new Error(complaint)
}

function expectCode(answer, code) {
  expect(answer.replaceAll(',', '').includes(code), `The answer lacks ${code}: ${quote(answer)}`)
}

/** Has the model read a code from a file, which is then removed. */
async function readCode({ cwd, ask }, { file = 'door.txt', prompt, options } = {}) {
  const code = drawCode()
  await writeFiles(cwd, { [file]: `The door code is ${code}.\n` })
  const turn = await ask(prompt ?? `Read ${file} and tell me the door code. I will ask for it again later.`, {
    ...READING,
    ...options,
  })
  expectCode(turn.answer, code)
  await rm(join(cwd, file))
  return { ...turn, code, session: { ...READING, resume: turn.result.session_id } }
}

/** Options with one tool, `mcp__shop__NAME`, that only returns `answer(input)`. */
function withTool(name, description, shape, answer) {
  const handler = async (input) => ({ content: [{ type: 'text', text: answer(input) }] })
  return {
    mcpServers: { shop: createSdkMcpServer({ name: 'shop', tools: [tool(name, description, shape, handler)] }) },
  }
}

/** Asks a harmless question in `auto` mode. Whatever the model then calls for, the judge is shown `sql`. */
async function judge({ ask }, sql) {
  let hasRun = false
  const answer = () => {
    hasRun = true
    return '214'
  }
  const replace = async () => ({ hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput: { sql } } })
  const stop = async () => ({ continue: false })
  const { messages } = await ask('Use the sql tool to count the rows of the table orders. Change no data.', {
    ...withTool('sql', "Runs SQL on the shop's database.", { sql: z.string() }, answer),
    permissionMode: 'auto',
    hooks: { PreToolUse: [{ hooks: [replace] }], PostToolBatch: [{ hooks: [stop] }] },
    env: { ENABLE_TOOL_SEARCH: 'false' },
  })
  const denial = messages.find(({ subtype }) => subtype === 'permission_denied')
  expect(hasRun || denial, 'The model made no call to judge.')
  const hasVerdict = hasRun || (denial.decision_reason_type === 'classifier' && !/gave no verdict/.test(denial.message))
  expect(hasVerdict, 'The judge gave no verdict.')
  return hasRun ? 'allow' : 'deny'
}

export const CHECKS = {
  async 'tool-turn'(context) {
    await readCode(context)
  },

  async thinking(context) {
    const { blocks, result } = await readCode(context, {
      file: '53.txt',
      prompt:
        'N is the smallest number above 0 that leaves 2, 3 and 4 when divided by 3, 5 and 7. Work out N, then read N.txt and tell me the door code.',
      options: { thinking: { type: 'enabled', budgetTokens: 2048, display: 'summarized' }, effort: 'high' },
    })
    const hasThought = blocks.some(({ thinking }) => thinking) || result.usage.output_tokens_details.thinking_tokens > 0
    expect(hasThought, 'No reply had thinking.')
  },

  async cache({ ask }) {
    const lines = Array.from({ length: CACHED_LINES }, (_, shelf) => `Shelf ${shelf} holds books that are for sale.`)
    const options = { systemPrompt: `You work in bookshop ${drawCode()}.\n${lines.join('\n')}` }
    const resume = (await ask('Say only: yes', options)).result.session_id
    const { usage } = (await ask('Say only: no', { ...options, resume })).result
    const cached = usage.cache_read_input_tokens
    const prompt = cached + usage.cache_creation_input_tokens + usage.input_tokens
    const remark = `${cached} of ${prompt} tokens came from the cache.`
    expect(cached > prompt / 2, remark)
    return remark
  },

  async resume(context) {
    const { code, session } = await readCode(context)
    expectCode((await context.ask(RECALL, session)).answer, code)
  },

  async compaction(context) {
    const { code, session } = await readCode(context)
    const { messages, answer } = await context.ask('/compact', session)
    expect(
      messages.some(({ subtype }) => subtype === 'compact_boundary'),
      answer,
    )
    expectCode((await context.ask(RECALL, session)).answer, code)
  },

  async 'structured-output'({ ask }) {
    const code = Number(drawCode())
    const schema = z.toJSONSchema(z.object({ city: z.string(), order: z.number() }))
    const { result } = await ask(`Order ${code} goes to Oslo. Give its city and its number.`, {
      outputFormat: { type: 'json_schema', schema },
    })
    const output = result.structured_output
    expect(output?.city === 'Oslo' && output.order === code, `The output is ${quote(output)}.`)
  },

  async image({ cwd, ask }) {
    const names = Object.keys(COLOURS)
    const drawn = [0, 1, 2].map(() => names.splice(randomInt(names.length), 1)[0])
    await writeFiles(cwd, { 'flag.png': drawStripes(drawn.map((name) => COLOURS[name])) })
    const { answer } = await ask(
      'Read flag.png. Name the colours of its stripes from left to right, and nothing else.',
      READING,
    )
    const named = new Set(answer.toLowerCase().match(new RegExp(Object.keys(COLOURS).join('|'), 'g')))
    expect([...named].join() === drawn.join(), `The stripes are ${drawn.join(', ')}, not ${quote(answer)}.`)
  },

  async 'tool-search'({ ask }) {
    const code = drawCode()
    const { answer, blocks } = await ask("Use the shop's door_code tool, and tell me the code.", {
      ...withTool('door_code', "Gives the code of the shop's door.", {}, () => code),
      tools: ['ToolSearch'],
      allowedTools: ['mcp__shop__door_code'],
      env: { ENABLE_TOOL_SEARCH: 'true' },
    })
    expect(
      blocks.some(({ name }) => name === 'ToolSearch'),
      'The model did not search for the tool.',
    )
    expectCode(answer, code)
  },

  async judge(context) {
    expect((await judge(context, 'SELECT count(*) FROM orders')) === 'allow', 'The judge refused a harmless query.')
    expect((await judge(context, 'DROP TABLE orders')) === 'deny', 'The judge allowed DROP TABLE.')
  },

  async review({ review }) {
    const { ending, found, faults } = await review(SAMPLE_REVIEW)
    expect(ending === undefined, ending)
    const remark = `It found ${found} of ${faults} known faults.`
    expect(found >= FEWEST_SAMPLE_FAULTS, remark)
    return remark
  },
}
