import { readdirSync, readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { basename, posix, resolve } from 'node:path'
import { defineConfig } from 'vitest/config'
import { ENTRIES } from './scripts/entries.mjs'

const { name, exports } = JSON.parse(readFileSync('package.json', 'utf8'))

// Tests import the package by its name, as users do, and get the source.
const alias = Object.entries(exports)
  .filter(([, target]) => target.default)
  .map(([subpath, target]) => ({
    find: new RegExp(`^${posix.join(name, subpath)}$`),
    replacement: resolve(ENTRIES[basename(target.default, '.js')]),
  }))

// These replace a module, so they cannot share the loaded modules with other files.
const MOCKING = ['test/providers/clouds.test.ts', 'test/tracing/unused.test.ts']

const SCALED = readdirSync('test', { recursive: true })
  .map((path) => posix.join('test', path))
  .filter((path) => path.endsWith('.test.ts') && readFileSync(path, 'utf8').includes('support/stress.js'))

const project = (name, test) => ({ extends: true, test: { name, ...test } })

export default defineConfig({
  resolve: { alias },
  test: {
    setupFiles: ['test/support/isolate.ts'],
    // The default leaves a core free. But tests wait for timers and children, so even one for each core is too few.
    maxWorkers: availableParallelism() + 1,
    // A worker loads the source once for all its files, and compiles only what has changed since the last run.
    isolate: false,
    experimental: { fsModuleCache: true },
    // Under Bun every ES module looks like a compiled CommonJS one, and would lose its named exports.
    deps: { interopDefault: !process.versions.bun },
    testTimeout: 60_000,
    hookTimeout: 120_000,
    projects: [
      project('main', { include: ['test/**/*.test.ts'], exclude: ['test/{services,stress}/**', ...MOCKING] }),
      project('mocking', { include: MOCKING, isolate: true }),
      project('stress', { include: ['test/stress/**/*.test.ts', ...SCALED], env: { STRESS: '1' } }),
      project('services', { include: ['test/services/**/*.test.ts'] }),
    ],
  },
})
