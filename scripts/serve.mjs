// Starts the service from a clone: npm run serve [-- flags of agent-kernel serve]
import { hasProvider, launch, launchWithStandIn } from './launch.mjs'

const NO_MODEL =
  'No real model is in use: a scripted stand-in answers, and runs the command in a message such as "$ ls". For a real one, set ANTHROPIC_API_KEY or another provider (docs/providers.md).'

const args = ['serve', ...process.argv.slice(2)]
if (args[1] === 'keys' || (await hasProvider())) process.exitCode = await launch(args)
else {
  console.log(NO_MODEL)
  const { standIn } = await import('./stand-ins/service.mjs')
  process.exitCode = await launchWithStandIn(args, standIn())
}
