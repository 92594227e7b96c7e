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
const VALIBOT = fileURLToPath(import.meta.resolve('valibot'))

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
      // The banner in docs/deploying.md declares this name, where the user's bundler cannot see it.
      .replaceAll('__createRequire', '__createOwnRequire'),
}

/**
 * An import of a built-in module reads every one of its exports, even those that Node loads lazily. From Node 22 on,
 * importing node:http loads all of undici that way.
 */
const builtIns = {
  name: 'built-ins',
  renderChunk: (code) =>
    code.replace(/^import (?:(?:\* as )?([\w$]+)|(\{.*\})) from ("node:[\w/]+");$/gm, (_, whole, names, module) => {
      return `const ${whole ?? names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${module});`
    }),
}

/** The service uses much more of valibot than query() does. With one copy, every query would load all of that. */
const serviceValibot = {
  name: 'service-valibot',
  resolveId: (specifier, importer) =>
    specifier === 'valibot' && importer.startsWith(resolve('src/service')) ? `${VALIBOT}?service` : null,
  load: (id) =>
    id === `${VALIBOT}?service` ? { code: readFileSync(VALIBOT, 'utf8'), moduleSideEffects: false } : null,
}

/** V8 takes longer over this one pattern than over the rest of pi-tui, so it is made when the first emoji comes. */
const lazyEmojiPattern = {
  name: 'lazy-emoji-pattern',
  transform: {
    filter: { id: /pi-tui[\\/]dist[\\/]utils\.js$/ },
    handler: (code) =>
      code.replace(
        String.raw`rgiEmojiRegex = /^\p{RGI_Emoji}$/v`,
        () =>
          String.raw`rgiEmojiRegex = { test(text) { return (this.made ??= new RegExp("^\\p{RGI_Emoji}$", "v")).test(text) } }`,
      ),
  },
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
  plugins: [optionalPeers, userBundles, builtIns, serviceValibot, lazyEmojiPattern],
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir,
    cleanDir: true,
    chunkFileNames: 'chunks/[name]-[hash].js',
    comments: { jsdoc: false },
    // One character past Latin-1 would double the size of a file's text in memory, and slow its parsing.
    charset: 'ascii',
    codeSplitting: {
      groups: [
        // The little of the kernel that the terminal needs to show its editor.
        {
          name: 'base',
          test: /src[\\/](api.errors|permissions.(modes|rule-text)|util.(abort|text|version))\.ts$/,
          priority: 2,
        },
        // All else that query() needs from the start, and all that it needs to read settings, are one file each.
        { name: 'kernel', test: (id) => id === resolve(ENTRIES.index), priority: 1 },
        { name: 'file-readers', test: (id) => id === resolve('src/config/file-readers.ts') },
      ],
    },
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
