// The query() API: the kernel and the reference.
export default async function prepare({ loader, packageName, cwd, model, prompt, tools, preset }) {
  const { query } = await (packageName ? (await import(loader)).default(packageName) : import('agent-kernel'))
  const options = {
    cwd,
    model,
    settingSources: [],
    permissionMode: 'default',
    includePartialMessages: true,
    ...(tools && { tools, allowedTools: tools }),
    ...(preset && { systemPrompt: { type: 'preset', preset: 'claude_code' } }),
  }

  return async function ask() {
    const seen = { streamed: '', results: 0 }
    for await (const message of query({ prompt, options })) {
      if (message.type === 'stream_event') seen.streamed += message.event.delta?.text ?? ''
      if (message.type === 'user' && Array.isArray(message.message.content)) {
        seen.results += message.message.content.filter(
          (block) => block.type === 'tool_result' && !block.is_error,
        ).length
      }
      if (message.type === 'result') Object.assign(seen, { text: message.result, resultAt: Date.now() })
    }
    return seen
  }
}
