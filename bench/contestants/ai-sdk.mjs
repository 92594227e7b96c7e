// Vercel's streamText tool loop. It has no file tools and no sessions, so Read is a plain readFile.
import { readFile } from 'node:fs/promises'

export default async function prepare({ loader, url, model: modelId, prompt, turns }) {
  const { default: load } = await import(loader)
  const [ai, { createAnthropic }, { z }] = await Promise.all(['ai', '@ai-sdk/anthropic', 'zod'].map(load))
  const model = createAnthropic({ baseURL: `${url}/v1` })(modelId)
  const read = ai.tool({
    description: 'Read a file.',
    inputSchema: z.object({ file_path: z.string() }),
    execute: ({ file_path }) => readFile(file_path, 'utf8'),
  })

  return async function ask() {
    const seen = { streamed: '', results: 0 }
    const run = ai.streamText({
      model,
      prompt,
      tools: { read },
      stopWhen: ai.stepCountIs(turns + 1),
    })
    for await (const part of run.stream ?? run.fullStream) {
      if (part.type === 'text-delta') seen.streamed += part.text
      if (part.type === 'tool-result') seen.results++
      if (part.type === 'error') throw part.error
    }
    return { ...seen, text: await run.text }
  }
}
