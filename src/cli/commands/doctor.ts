import { resolve } from 'node:path'
import { plainLine, toSafeJson } from '../../presentation/plain.js'
import { Screen, type Style } from '../../presentation/screen.js'
import { type DoctorCheck, runChecks } from './doctor-checks.js'
import { createCommand, parse } from './parsing.js'

const COLOURS: Record<DoctorCheck['status'], Style> = { ok: 'green', note: 'yellow', fail: 'red' }

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  const command = createCommand('doctor')
    .description('Checks what a query would work with here, and says how to mend what is wrong. Prints no secret.')
    .option('-C, --cwd <folder>', "the project's folder", '.')
    .option('--model <name>', 'the model to check, in place of the default')
    .option('--connect', "also send the model one short request, and start the project's MCP servers")
    .option('--json', 'print JSON')
  if (!parse(command, args)) return 0

  const { cwd, model, connect, json } = command.opts<{
    cwd: string
    model?: string
    connect?: boolean
    json?: boolean
  }>()
  const checks = await runChecks({ cwd: resolve(cwd), model }, connect ?? false, signal)
  signal.throwIfAborted()
  const screen = new Screen(process.stdout)
  screen.write(
    json ? `${toSafeJson({ version: 1, checks }, 2)}\n` : checks.map((check) => formatCheck(check, screen)).join(''),
  )
  return checks.some(({ status }) => status === 'fail') ? 1 : 0
}

function formatCheck({ status, subject, detail, remedy }: DoctorCheck, screen: Screen): string {
  const indent = ' '.repeat(6)
  const first = screen.wrap(plainLine(`${subject}: ${detail}`), indent).trimStart()
  const second = remedy ? `${screen.wrap(`To do: ${plainLine(remedy)}`, indent)}\n` : ''
  return `${screen.paint(COLOURS[status], status.padEnd(indent.length))}${first}\n${second}`
}
