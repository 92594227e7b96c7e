import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { promisify } from 'node:util'

const TIMEOUT_MS = 5000
const MAX_IMAGE_BYTES = 64 * 2 ** 20
const PNG_START = '89504e47'

type CommandLine = [program: string, ...args: string[]]

const COPY_COMMANDS: CommandLine[] = [['pbcopy'], ['wl-copy'], ['xclip', '-selection', 'clipboard']]
const IMAGE_COMMANDS: CommandLine[] = [
  ['osascript', '-e', 'the clipboard as «class PNGf»'],
  ['wl-paste', '--type', 'image/png'],
  ['xclip', '-selection', 'clipboard', '-target', 'image/png', '-out'],
]

/** Returns whether a program has taken the text. If not, as over SSH, the terminal is asked, which does not answer. */
export async function copyText(text: string): Promise<boolean> {
  for (const [program, ...args] of COPY_COMMANDS) {
    const child: ChildProcess = spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'], timeout: TIMEOUT_MS })
    child.stdin?.on('error', () => {}).end(text)
    const [code] = await once(child, 'exit').catch(() => [])
    if (code === 0) return true
  }
  process.stdout.write(`\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`)
  return false
}

/** The clipboard's image as a PNG in base64, if it holds one. */
export async function readImage(): Promise<string | undefined> {
  const options = { encoding: 'buffer', timeout: TIMEOUT_MS, maxBuffer: MAX_IMAGE_BYTES } as const
  for (const [program, ...args] of IMAGE_COMMANDS) {
    const { stdout } = await promisify(execFile)(program, args, options).catch(() => ({ stdout: Buffer.alloc(0) }))
    // AppleScript prints the bytes in hexadecimal, as «data PNGf8950…».
    const bytes = program === 'osascript' ? Buffer.from(stdout.toString().split('PNGf')[1] ?? '', 'hex') : stdout
    if (bytes.toString('hex', 0, 4) === PNG_START) return bytes.toString('base64')
  }
  return undefined
}
