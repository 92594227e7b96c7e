// The same tool tests run on every host. Each of those hosts shares this machine's temporary folder.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { calls } from 'agent-kernel/testing'
import { project } from '../../support/index.js'

export const TOOLS = ['Read', 'Write', 'Edit', 'NotebookEdit', 'Glob', 'Grep', 'Bash', 'TaskStop']

export const read = (file_path, more) => calls('Read', { file_path, ...more })
export const write = (file_path, content) => calls('Write', { file_path, content })
export const edit = (file_path, old_string, new_string, more) =>
  calls('Edit', { file_path, old_string, new_string, ...more })
export const glob = (pattern, more) => calls('Glob', { pattern, ...more })
export const grep = (pattern, more) => calls('Grep', { pattern, ...more })
export const bash = (command, more) => calls('Bash', { command, ...more })

export const rows = (count) => Array.from({ length: count }, (_, index) => `row ${index + 1}\n`).join('')
export const firstPathIn = (text) => text.match(/\/\S+\/\S*\w/)[0]

/** Makes projects whose `use` plays calls with all tools allowed, under the options that `where` gives. */
export function projectsOn(where = () => ({})) {
  return (files?) => {
    const made = project(files)
    async function use(replies, more?) {
      const played = await made.play(replies, { tools: TOOLS, allowedTools: TOOLS, ...where(), ...more })
      return { ...played, texts: played.results.map(({ text }) => text) }
    }
    return { ...made, use }
  }
}

/**
 * A command that keeps adding to the file `ticks`. It is known by the folder among its arguments, because a process id
 * would mean nothing outside a sandbox.
 */
export const TICKER = `sh -c 'for i in $(seq 600); do echo >>ticks; sleep 0.1; done' "ticker:$PWD"`
export const AWAIT_TICKS = 'until [ -s ticks ]; do sleep 0.05; done'

/** Whether a ticker has run in the project and none is left. A zombie has no arguments, so it counts as ended. */
export async function hasStoppedTicking(p) {
  const hasTicked = p.exists('ticks')
  const { stdout } = await promisify(execFile)('ps', ['-A', '-ww', '-o', 'args='], { maxBuffer: Infinity })
  return hasTicked && !stdout.includes(`ticker:${p.cwd}`)
}
