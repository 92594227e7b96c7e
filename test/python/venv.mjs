// The virtual environment of the Python tests.
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Installs what a file of requirements names, and gives the path of the interpreter. */
export function preparePython(requirements) {
  const venv = inRepository('node_modules/.cache/python')
  const python = join(venv, 'bin/python')
  execFileSync('python3', ['-m', 'venv', venv], { stdio: 'inherit' })
  const install = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--requirement']
  execFileSync(python, [...install, inRepository(requirements)], { stdio: 'inherit' })
  return python
}
