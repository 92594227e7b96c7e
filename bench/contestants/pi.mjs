// pi-coding-agent's SDK. What can be shared between sessions is built once, as a server would.
export default async function prepare({ loader, url, cwd, model: modelId, prompt, tools }) {
  const { default: load } = await import(loader)
  const pi = await load('@earendil-works/pi-coding-agent')
  const { known, ...models } = await loadModels(pi, modelId)
  const settingsManager = pi.SettingsManager.inMemory()
  const resourceLoader = new pi.DefaultResourceLoader({
    cwd,
    agentDir: pi.getAgentDir(),
    settingsManager,
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
  })
  await resourceLoader.reload()
  const model = { ...known, baseUrl: url }

  return async function ask() {
    const seen = { streamed: '', results: 0 }
    const { session } = await pi.createAgentSession({
      cwd,
      model,
      tools,
      ...models,
      settingsManager,
      resourceLoader,
    })
    session.subscribe(({ type, assistantMessageEvent: event, isError }) => {
      if (type === 'message_update' && event.type === 'text_delta') seen.streamed += event.delta
      if (type === 'tool_execution_end' && !isError) seen.results++
    })
    await session.prompt(prompt)
    seen.text = session.getLastAssistantText()
    session.dispose()
    return seen
  }
}

async function loadModels(pi, id) {
  if (pi.ModelRuntime) {
    const modelRuntime = await pi.ModelRuntime.create()
    return { modelRuntime, known: modelRuntime.getModel('anthropic', id) }
  }
  const authStorage = pi.AuthStorage.inMemory()
  const modelRegistry = pi.ModelRegistry.inMemory(authStorage)
  return { authStorage, modelRegistry, known: modelRegistry.find('anthropic', id) }
}
