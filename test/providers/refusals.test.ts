import { anthropic, openaiCompatible } from 'agent-kernel/providers'
import { describe, expect, test } from 'vitest'
import { attempt, failureOf, user } from './run.js'
import { KEY } from './servers.js'

describe.each([
  ['Chat Completions', openaiCompatible],
  ['a Messages gateway', anthropic],
])('on %s', (_, create) => {
  function refuse(error, { status = 400, tokens = 1 } = {}) {
    const fetch = async () => new Response(error ? JSON.stringify({ error }) : '', { status })
    const provider = create({ baseURL: 'http://127.0.0.1:20000', model: 'm', apiKey: KEY, fetch })
    return failureOf(attempt(provider, { messages: [user('word'.repeat(tokens))] }))
  }

  test.each([
    'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).',
    "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    "The input (140000 tokens) is longer than the model's context length (131072 tokens).",
    'The number of tokens to keep from the initial prompt is greater than the context length.',
    'Your request exceeded model token limit: 262144 (requested: 291351)',
    'Range of input length should be [1, 129024]',
    'prompt too long; exceeded max context length by 100 tokens',
    'Input length 70123 exceeds the maximum allowed input length of 65536 tokens.',
    'Please reduce the length of the messages or completion.',
    'prompt token count of 140000 exceeds the limit of 128000',
    'invalid params, context window exceeds limit',
    'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.',
  ])('"%s" is an overflow', async (message) => {
    expect((await refuse({ message })).fault).toBe('too_long')
  })

  test.each([
    ['请求过长', 100_000, 'too_long'],
    [undefined, 100_000, 'too_long'],
    ['n_ctx is 16,384', 20_000, 'too_long'],
    ['请求过长', 20_000, 'invalid_request'],
    ['Over some limit', 20_000, 'invalid_request'],
    ['n_ctx is 16,384', 100, 'invalid_request'],
    ['max_tokens is limited to 16384', 20_000, 'invalid_request'],
    ["Invalid schema for function 'Read'", 100_000, 'invalid_request'],
  ])('"%s" at %i tokens is %s', async (message, tokens, fault) => {
    const error = await refuse(message && { message }, { tokens })
    expect(error).toMatchObject({ fault, status: 400, message: expect.stringContaining(message ?? '400') })
  })

  test.each([
    [{ metadata: { raw: '{\n "message": "the cause"\n}', provider_name: 'Mistral' } }, /Mistral: .*the cause/],
    [{ metadata: { raw: { error: 'the cause' } } }, /upstream: .*the cause/],
    [{ metadata: { raw: `${KEY} is odd` } }, /\[hidden\] is odd/],
    [{ innererror: { code: 'ResponsibleAIPolicyViolation' } }, /ResponsibleAIPolicyViolation/],
  ])("the upstream's words in %j are kept", async (detail, words) => {
    expect((await refuse({ message: 'Provider returned error', ...detail })).message).toMatch(words)
  })

  test("the upstream's words decide the fault", async () => {
    const error = await refuse({ message: 'Provider returned error', metadata: { raw: 'prompt is too long' } })
    expect(error.fault).toBe('too_long')
  })
})
