import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { renderLimits } from '../../scripts/limits.mjs'
import { ALL_FLAGS } from '../../src/config/flags/flags.js'
import { OPTIONS } from '../../src/config/options/entries.js'
import { SETTINGS } from '../../src/config/settings/entries.js'
import { VARIABLES } from '../../src/config/variables/index.js'

const PROJECT_MAY = {
  user: 'no',
  anyone: 'yes',
  'user-first': 'unless the user has',
  tighten: 'only to tighten',
  limited: '[within limits](settings.md#trust)',
}

const STATUS = { unsupported: '**Not supported.** ', ignored: 'Ignored. ' }

/** Neighbours that say the same share a row. */
function renderTable(subject, entries, showsProject = true) {
  const rows = []
  for (const [name, { reader, description, setBy }] of Object.entries(entries)) {
    const rest = `${STATUS[reader] ?? ''}${description}${showsProject ? ` | ${PROJECT_MAY[setBy]}` : ''}`
    if (rows.at(-1)?.rest !== rest) rows.push({ names: [], rest })
    rows.at(-1).names.push(`\`${name}\``)
  }
  const head = showsProject
    ? `| ${subject} | Meaning | A project may set it |\n|---|---|---|`
    : `| ${subject} | Meaning |\n|---|---|`
  return [head, ...rows.map(({ names, rest }) => `| ${names.join(', ')} | ${rest} |`)].join('\n')
}

test('docs/reference.md is current (npm run docs:reference)', async () => {
  await expect(`# Options, settings, variables and flags

<!-- Generated from the entries in src/config/ by \`npm run docs:reference\`. -->

A setting or variable that is marked "not supported" gives one warning, by name. One that is "ignored" gives none.

## Options

${renderTable('Option', OPTIONS, false)}

## Settings

[Settings](settings.md) says where they are read from. Keys that are not listed, such as those of the terminal program, pass without a word.

${renderTable('Setting', SETTINGS)}

## Variables

They come from the \`env\` option, or else the process, and from the setting \`env\`. A blank one is unset. \`1\`, \`true\`, \`yes\` and
\`on\` turn a switch on. A bad value is ignored with a warning, or is an error if requests would go astray without it.

${renderTable('Variable', VARIABLES)}

## Flags

These are for [the program](cli.md) and the option \`extraArgs\`. A repeated flag adds to a list, and replaces any other value. Put
the prompt before a flag that takes several words. Each subcommand has its own \`--help\`.

| Flag | Meaning |
|---|---|
${ALL_FLAGS.map(([usage, , help]) => `| \`${usage.replaceAll('|', '\\|')}\` | ${help} |`).join('\n')}
`).toMatchFileSnapshot('../../docs/reference.md')
})

test('docs/limits.md is current (npm run docs:reference)', async () => {
  await expect(renderLimits()).toMatchFileSnapshot('../../docs/limits.md')
})

const DECLARATIONS = /config\/(options\/entries|settings\/(entries|unread)|variables\/(agent|clouds|providers))\.ts$/

function readCode(...folders) {
  const paths = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`))
  return paths
    .filter((path) => path.endsWith('.ts') && !DECLARATIONS.test(path))
    .map((path) => readFileSync(path, 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, ''))
    .join('\n')
}

test('the reader that an entry names does mention it', () => {
  const code = { agent: readCode('src/agent', 'src/query') }
  const unread = [OPTIONS, SETTINGS, VARIABLES].flatMap(Object.entries).filter(([name, { reader }]) => {
    if (reader in STATUS) return false
    code[reader] ??= readCode(`src/${reader}`)
    return !new RegExp(`\\b${name.split('.').at(-1)}\\b`).test(code[reader])
  })
  expect(unread.map(([name]) => name)).toEqual([])
})

test('every variable that the code reads has an entry', () => {
  const names = [...readCode('src').matchAll(/\b(?:env|variables)\.([A-Z][A-Z_0-9]+)\b/g)].map(([, name]) => name)
  // These belong to programs that we start, and to the terminal.
  const foreign = ['PATH', 'TERM', 'VISUAL', 'EDITOR']
  expect(names.filter((name) => !(name in VARIABLES) && !foreign.includes(name))).toEqual([])
})
