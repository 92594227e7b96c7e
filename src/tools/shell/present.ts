import type { BashOutput } from '../../api/tool-io.js'
import { formatSize } from '../files/paths.js'

export function present(output: BashOutput): string {
  const { backgroundTaskId: id, persistedOutputPath: path, persistedOutputSize: size = 0 } = output
  if (id) return `Running in the background as task ${id}. Its output is going to ${path} (Read it for progress).`
  const text = [output.stdout, output.stderr].filter((part) => part.trim() !== '').join('\n')
  if (path) return `All ${formatSize(size)} of the output is in ${path} (Read or Grep it). Its start and end:\n${text}`
  return text || `(${output.returnCodeInterpretation ?? 'No output'})`
}
