// npm passes --global on to the install that it runs in its clone of a git URL, which then lacks the tools of the build.
import { existsSync } from 'node:fs'

if (process.env.npm_config_global === 'true' && !existsSync(new URL('../node_modules/rolldown', import.meta.url))) {
  console.error('npm cannot build this under --global. Run `npm pack GIT_URL`, and install the tarball that it makes.')
  process.exitCode = 1
}
