import { errorCode } from '../../util/text.js'
import type { ServiceDeps } from '../deps.js'
import { guessType } from '../http/upload.js'
import type { Sandbox } from '../sandbox/index.js'
import { type Files, MAX_FILE_BYTES, type StoredFile } from '../store/files.js'

const MAX_OUTPUTS = 1000

/** Makes a file of each new or changed output, in place of its earlier one. Resolves to what was left out, and why. */
export async function collectOutputs(
  { store: { files } }: ServiceDeps,
  workspace: string,
  sessionId: string,
  sandbox: Sandbox,
): Promise<string[]> {
  const versions = new Map(
    (await listOutputs(files, workspace, sessionId)).map((file) => [file.filename, file.outputVersion]),
  )
  const problems: string[] = []
  try {
    for await (const { name, size, modifiedMs, read } of sandbox.outputs()) {
      const outputVersion = `${size}:${modifiedMs}`
      if (versions.get(name) === outputVersion) continue
      if (versions.set(name, outputVersion).size > MAX_OUTPUTS) {
        return [...problems, `A session keeps at most ${MAX_OUTPUTS} outputs.`]
      }
      const scope = { type: 'session', id: sessionId } as const
      try {
        if (size > MAX_FILE_BYTES) problems.push(`${name} is larger than ${MAX_FILE_BYTES / 2 ** 20} MB.`)
        else await files.add(workspace, { filename: name, mime_type: guessType(name), scope, outputVersion }, read())
      } catch (error) {
        if (errorCode(error) !== 'EACCES') throw error
        problems.push(`${name} is not readable.`)
      }
    }
    return problems
  } finally {
    if (versions.size > 0) await removeReplaced(files, workspace, sessionId)
  }
}

/** Oldest first. */
async function listOutputs(files: Files, workspace: string, sessionId: string): Promise<StoredFile[]> {
  return (await files.listInSession(workspace, sessionId)).filter((file) => file.outputVersion)
}

/** It lists them anew, since a server that has lost the session may have been collecting at the same time. */
async function removeReplaced(files: Files, workspace: string, sessionId: string): Promise<void> {
  const outputs = await listOutputs(files, workspace, sessionId)
  const newest = new Map(outputs.map(({ filename, id }) => [filename, id]))
  for (const { filename, id } of outputs) if (id !== newest.get(filename)) await files.remove(workspace, id)
}
