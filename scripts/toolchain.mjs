// Bun, pnpm and Yarn, from their makers' npm packages. At 220 MB they are installed on first use, not by `npm ci`.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const MANIFEST = {
  private: true,
  dependencies: { bun: '1.5.0', pnpm: '12.31.0', '@yarnpkg/cli-dist': '4.19.0' },
}

/** Returns the folder that has the three programs. */
export function installToolchain() {
  const cwd = fileURLToPath(new URL('../node_modules/.cache/toolchain', import.meta.url))
  mkdirSync(cwd, { recursive: true })
  writeFileSync(join(cwd, 'package.json'), JSON.stringify(MANIFEST))
  // The install scripts put the programs for this platform in place.
  const flags = ['--ignore-scripts=false', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error']
  execFileSync('npm', ['install', ...flags], { cwd, stdio: ['ignore', 'ignore', 'inherit'] })
  return join(cwd, 'node_modules/.bin')
}
