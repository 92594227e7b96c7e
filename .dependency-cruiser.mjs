// A part of src/ imports only from lower layers, and no import is part of a cycle. docs/architecture.md says why.
import { ENTRIES } from './scripts/entries.mjs'

const APPLICATIONS = ['review', 'service', 'terminal']

const LAYERS = [
  ['api'],
  ['util'],
  ['ports', 'presentation'],
  ['permissions', 'transcript', 'prompt', 'hooks'],
  ['config'],
  ['loop', 'tools', 'mcp', 'providers', 'hosts', 'stores'],
  ['sessions'],
  ['agent'],
  ['query'],
  ['index', 'sdk-tools'],
  ['testing', 'worker'],
  APPLICATIONS,
  ['cli', 'console'],
]

const matchParts = (parts) => `^src/(${parts.join('|')})(/|\\.ts$)`
const forbid = (name, from, to) => ({ name, severity: 'error', from, to })

const layerRules = LAYERS.flatMap((layer, index) =>
  layer.map((part) =>
    forbid(
      `${part}-imports-only-lower-layers`,
      { path: matchParts([part]) },
      { path: '^src/', pathNot: matchParts([part, ...LAYERS.slice(0, index).flat()]) },
    ),
  ),
)

export default {
  forbidden: [
    ...layerRules,
    forbid('every-part-has-a-layer', { pathNot: matchParts(LAYERS.flat()) }, {}),
    forbid('no-cycles', {}, { circular: true }),
    forbid('every-import-resolves', {}, { couldNotResolve: true, path: '^\\.' }),
    forbid(
      'console-imports-only-what-runs-in-a-browser',
      { path: matchParts(['console']) },
      {
        path: '^src/',
        pathNot: [matchParts(['console', 'presentation', 'util']), '^src/service/(wire|agent/tool-names)'],
      },
    ),
    ...APPLICATIONS.map((part) =>
      forbid(
        `${part}-uses-the-public-entries`,
        { path: matchParts([part]) },
        { path: '^src/', pathNot: [matchParts([part, 'presentation', 'util']), ...Object.values(ENTRIES)] },
      ),
    ),
  ],
  options: {
    // TypeScript 7 has no parser to lend. This one also reports imports of types.
    parser: 'swc',
    // It cannot read JSX, so the console's build looks for cycles itself.
    exclude: ['node_modules', '\\.tsx$'],
  },
}
