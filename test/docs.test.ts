import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { ENTRIES } from '../scripts/entries.mjs'
import { VERSION } from '../src/util/version.js'

const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const manual = readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))
const pages = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...manual]
const textOf = (path) => readFileSync(path, 'utf8')
const proseOf = (path) => textOf(path).replace(/^ *```.*?^ *```/gms, '')

test('the code in the manual and the examples compiles', { timeout: 300_000 }, () => {
  // Inside the project, so that the libraries resolve.
  mkdirSync('node_modules/.cache', { recursive: true })
  const folder = mkdtempSync(resolve('node_modules/.cache/manual-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))

  const files = readdirSync('examples')
    .filter((name) => name.endsWith('.ts'))
    .map((name) => resolve('examples', name))
  for (const page of pages) {
    for (const [index, [, code]] of [...textOf(page).matchAll(/^ *```ts\n(.*?)^ *```/gms)].entries()) {
      files.push(join(folder, `${basename(page, '.md')}-${index + 1}.mts`))
      writeFileSync(files.at(-1), code)
    }
  }
  const paths = Object.entries(manifest.exports)
    .filter(([, target]) => target.default)
    .map(([subpath, target]) => [join(manifest.name, subpath), [resolve(ENTRIES[basename(target.default, '.js')])]])
  const compilerOptions = {
    ...JSON.parse(textOf('tsconfig.json')).compilerOptions,
    ...{
      noEmit: true,
      declaration: false,
      emitDeclarationOnly: false,
      rootDir: resolve('.'),
      moduleDetection: 'force',
    },
    paths: Object.fromEntries(paths),
  }
  // Nothing imports the files that declare the built modules.
  const include = [resolve('src/**/*.d.ts')]
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files, include }))

  const { stdout, status } = spawnSync('node_modules/.bin/tsc', ['-p', folder], { encoding: 'utf8' })
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 })
})

test.for(pages)('the links in %s lead somewhere', (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  const broken = [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    if (!existsSync(target)) return true
    return anchor && ![...proseOf(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => anchorOf(heading) === anchor)
  })
  expect(broken.map(([link]) => link)).toEqual([])
})

test('the README lists every page of the manual', () => {
  expect(pages.slice(1).filter((page) => !textOf('README.md').includes(`(${page})`))).toEqual([])
})

test('the prose of the manual is under 20,000 words', () => {
  const written = pages.filter((page) => !textOf(page).includes('<!-- Generated from'))
  expect(pages.filter((page) => !written.includes(page))).toEqual(['docs/limits.md', 'docs/reference.md'])
  // As `wc -w` counts them, tables included.
  expect(written.flatMap((page) => proseOf(page).match(/\S+/g)).length).toBeLessThan(20_000)
})

test('the version that the kernel reports is that of the package', () => {
  expect(VERSION).toBe(manifest.version)
})
