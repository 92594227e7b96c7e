import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { visibleText } from '../../presentation/visible.js'
import { paint } from '../style.js'
import type { CommandContext } from './command.js'

const MAX_LINES = 5000
const MAX_BYTES = 32 * 2 ** 20
/** A repository's own configuration can name programs for git to run. */
const DIFF = ['diff', '--no-color', '--no-ext-diff', '--no-textconv']

/** Prints what is not committed. */
export async function showDiff({ scrollback, cwd, config }: CommandContext): Promise<void> {
  const options = { cwd, env: config.commandEnv, maxBuffer: MAX_BYTES }
  async function git(...args: string[]): Promise<string[]> {
    const settings = ['-c', 'core.fsmonitor=false', '-c', 'core.quotePath=false']
    const { stdout } = await promisify(execFile)('git', [...settings, ...args], options).catch((error) => {
      throw new Error(error.stderr?.split('\n', 1)[0] || error.message)
    })
    return stdout.split(/\r?\n/).slice(0, -1)
  }

  const untracked = await git('ls-files', '--others', '--exclude-standard')
  const hasCommit = (await git('rev-list', '--all', '--max-count=1')).length > 0
  const changes = await git(...DIFF, hasCommit ? 'HEAD' : '--cached')
  const lines = [...changes, ...untracked.map((path) => `Untracked: ${path}`)]
  if (lines.length === 0) return scrollback.note('Nothing has changed since the last commit.')
  scrollback.print(lines.slice(0, MAX_LINES).map(visibleText).map(paintLine).join('\n'))
  if (lines.length > MAX_LINES) scrollback.note(`${lines.length - MAX_LINES} more lines are not shown.`)
}

function paintLine(line: string): string {
  if (/^(diff |--- |\+\+\+ |Untracked: )/.test(line)) return paint('bold', line)
  if (line.startsWith('@@')) return paint('cyan', line)
  if (line.startsWith('+')) return paint('green', line)
  return line.startsWith('-') ? paint('red', line) : line
}
