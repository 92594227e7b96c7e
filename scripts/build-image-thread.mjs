// The thread that scales images, with its codecs, as a module that exports its source. A file beside the package's
// code would be missing from a user's bundle.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'rolldown'

/** Returns the build's output. */
export async function buildImageThread(dir) {
  const { output } = await build({
    input: 'src/util/images/thread.ts',
    platform: 'node',
    moduleTypes: { '.wasm': 'base64' },
    // The codecs work out an address for their code even when they are given it.
    transform: { target: 'node20', define: { 'import.meta': 'codecMeta' } },
    write: false,
    output: { format: 'cjs', minify: true, postBanner: 'const codecMeta = { url: "file:///" };' },
  })
  writeFileSync(join(dir, 'image-thread.js'), `export default ${JSON.stringify(output[0].code)}\n`)
  return output
}
