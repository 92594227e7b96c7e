// Reviews the sample project, or a folder of yours: npm start [-- DIR] [flags of agent-kernel review]
import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { hasProvider, inPackage, launch, launchWithStandIn, typedIn } from './launch.mjs'

const NO_MODEL =
  'No real model is in use: a scripted stand-in searches for a few patterns. For a real review, set ANTHROPIC_API_KEY or another provider (docs/providers.md).'

function reviewArguments([first, ...rest]) {
  if (first === undefined || first.startsWith('-'))
    return ['--cwd', inPackage('examples/sample-project'), ...process.argv.slice(2)]
  const path = resolve(typedIn, first)
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? [path, ...rest] : ['--cwd', path, ...rest]
}

const args = ['review', ...reviewArguments(process.argv.slice(2))]
if (await hasProvider()) process.exitCode = await launch(args)
else {
  console.log(NO_MODEL)
  const { standIn } = await import('./stand-ins/review.mjs')
  process.exitCode = await launchWithStandIn(args, standIn())
}
