import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Ui } from '../screen/ui.js'

/** Opens the draft in the user's own editor. If that fails, the draft stays as it was. */
export async function editDraft(ui: Ui): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
  const folder = await mkdtemp(join(tmpdir(), 'agent-kernel-'))
  const path = join(folder, 'prompt.md')
  try {
    await writeFile(path, ui.editor.text)
    ui.release()
    // The variable is a shell line, such as `code --wait`, and the path only an argument to it.
    const [code] = await once(spawn('sh', ['-c', `${editor} "$1"`, 'sh', path], { stdio: 'inherit' }), 'exit')
    if (code !== 0) throw new Error(`${editor} failed, so the draft is as it was. EDITOR names the editor to use.`)
    ui.editor.text = (await readFile(path, 'utf8')).replace(/\r?\n$/, '')
  } finally {
    ui.acquire()
    await rm(folder, { recursive: true, force: true })
  }
}
