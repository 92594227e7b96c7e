// Bundles the entry points, because loading one file is several times faster than loading a hundred.
// Libraries among the devDependencies are bundled in, since as published they are up to ten times the size.
// Usage: node scripts/build.mjs [OUT_FOLDER]
import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'rolldown'
import { buildConsole } from './build-console.mjs'
import { buildImageThread } from './build-image-thread.mjs'
import { ENTRIES } from './entries.mjs'
import { writeNotices } from './notices.mjs'

const dir = process.argv[2] ?? 'dist'
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))

function isExternal(specifier, importer) {
  if (['#console', '#image-thread', '#json-schema'].includes(specifier)) return true
  const [name] = /^(@[^/]+\/)?[^/]*/.exec(specifier)
  // A bundled library needs its own imports, even one that is an optional peer of ours.
  return name in dependencies || (name in peerDependencies && !importer?.includes('node_modules'))
}

/** A user's bundler stops at a missing package, unless its import has a `catch`. */
const optionalPeers = {
  name: 'optional-peers',
  renderChunk: (code) =>
    code.replace(/import\("([^".][^"]*)"\)/g, (call, name) =>
      name in peerDependencies ? `${call}.catch((error) => Promise.reject(error))` : call,
    ),
}

const userBundles = {
  name: 'user-bundles',
  renderChunk: (code) =>
    code
      // In a user's CommonJS bundle, `import.meta` is empty and `__filename` is there instead.
      .replaceAll('Require(import.meta.url)', 'Require(import.meta.url ?? __filename)')
      // The banner in docs/bundling.md declares this name, where the user's bundler cannot see it.
      .replaceAll('__createRequire', '__createOwnRequire'),
}

const common = {
  platform: 'node',
  external: isExternal,
  resolve: { mainFields: ['module', 'main'] },
  transform: { target: 'node20' },
}

const entries = await build({
  ...common,
  input: ENTRIES,
  // pi-tui does not say that its modules can be left out when unused.
  treeshake: { moduleSideEffects: [{ test: /pi-tui/, sideEffects: false }] },
  plugins: [optionalPeers, userBundles],
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir,
    cleanDir: true,
    chunkFileNames: 'chunks/[name]-[hash].js',
    comments: { jsdoc: false },
    // All that query() needs from the start, in one file.
    codeSplitting: { groups: [{ name: 'kernel', test: (id) => id === resolve(ENTRIES.index) }] },
  },
})

// CommonJS, because src/mcp/real-server.ts cannot wait for an import.
const mcpServer = await build({
  ...common,
  input: fileURLToPath(import.meta.resolve('@modelcontextprotocol/server')),
  output: { file: join(dir, 'mcp-server.cjs'), format: 'cjs', codeSplitting: false, minify: true, keepNames: true },
})

// For the thread that src/loop/tool-call/schema-check.ts starts. As text, since a file would be missing from a bundle.
const jsonSchema = await build({
  ...common,
  input: fileURLToPath(import.meta.resolve('@cfworker/json-schema')),
  write: false,
  output: { format: 'cjs', minify: true },
})
writeFileSync(join(dir, 'json-schema.js'), `export default ${JSON.stringify(jsonSchema.output[0].code)}\n`)

const embedded = [...(await buildImageThread(dir)), ...(await buildConsole(dir))]

const bundled = [...entries.output, ...embedded, ...mcpServer.output].flatMap(({ moduleIds }) => moduleIds ?? [])
// build-types.mjs includes declarations of the client SDK.
writeNotices(dir, [...bundled, resolve('node_modules/@anthropic-ai/sdk/package.json')])
chmodSync(join(dir, 'cli.js'), 0o755)
