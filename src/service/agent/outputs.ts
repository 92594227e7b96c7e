import type { ServiceDeps } from '../deps.js'
import { guessType } from '../http/upload.js'
import type { Sandbox } from '../sandbox/index.js'
import { MAX_FILE_BYTES } from '../store/files.js'

const MAX_OUTPUTS = 1000

/** Makes a file of each new or changed output, in place of its earlier one. Resolves to what was left out, and why. */
export async function collectOutputs(
  { store: { files } }: ServiceDeps,
  workspace: string,
  sessionId: string,
  sandbox: Sandbox,
): Promise<string[]> {
  const known = (await files.listInSession(workspace, sessionId)).filter((file) => file.outputVersion)
  const names = new Set(known.map(({ filename }) => filename))
  const problems: string[] = []
  for await (const { name, size, modifiedMs, read } of sandbox.outputs()) {
    if (names.add(name).size > MAX_OUTPUTS) return [...problems, `A session keeps at most ${MAX_OUTPUTS} outputs.`]
    if (size > MAX_FILE_BYTES) {
      problems.push(`${name} is larger than ${MAX_FILE_BYTES / 2 ** 20} MB.`)
      continue
    }
    const outputVersion = `${size}:${modifiedMs}`
    const earlier = known.filter(({ filename }) => filename === name)
    const current = earlier.find((file) => file.outputVersion === outputVersion)
    const scope = { type: 'session', id: sessionId } as const
    if (!current)
      await files.add(workspace, { filename: name, mime_type: guessType(name), scope, outputVersion }, read())
    for (const file of earlier) if (file !== current) await files.remove(workspace, file.id)
  }
  return problems
}
