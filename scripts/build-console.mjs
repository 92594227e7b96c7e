// The web console's files, gzipped, as one module by the paths that serve them.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { build } from 'rolldown'

const MAX_GZIPPED_BYTES = 150_000
const STYLES = ['base', 'layout', 'text', 'session']

const read = (path) => readFileSync(join('src/console', path), 'utf8')

/** Returns the build's output. */
export async function buildConsole(dir) {
  const { output } = await build({
    input: 'src/console/main.tsx',
    platform: 'browser',
    tsconfig: 'src/console/tsconfig.json',
    checks: { circularDependency: true },
    // An import of a Node module would otherwise be only a warning.
    onLog: (level, log, report) => report(level === 'warn' ? 'error' : level, log),
    write: false,
    output: { minify: true, codeSplitting: false },
  })
  const files = [
    ['/', 'text/html', read('index.html')],
    ['/console/app.js', 'text/javascript', output[0].code],
    ['/console/app.css', 'text/css', STYLES.map((name) => read(`styles/${name}.css`)).join('\n')],
    ['/console/icon.svg', 'image/svg+xml', read('icon.svg')],
  ].map(([path, type, text]) => ({ path, type, gzipped: gzipSync(text, { level: 9 }) }))

  const size = files.reduce((sum, { gzipped }) => sum + gzipped.length, 0)
  if (size > MAX_GZIPPED_BYTES) throw new Error(`The console has ${size} bytes gzipped, over ${MAX_GZIPPED_BYTES}.`)
  const encoded = files.map((file) => ({ ...file, gzipped: file.gzipped.toString('base64') }))
  writeFileSync(join(dir, 'console.js'), `export default ${JSON.stringify(encoded)}\n`)
  return output
}
