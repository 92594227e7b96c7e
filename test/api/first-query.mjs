// Runs one query on the built package, and prints what it has loaded by then.
const { query } = await import('../../dist/index.js')
let result
for await (const message of query({ prompt: 'go', options: JSON.parse(process.argv[2]) })) result = message.result

const builtIns = [...process.moduleLoadList]
const files = []
const { Session } = await import('node:inspector')
const inspector = new Session()
inspector.connect()
// The debugger begins by reporting every script that the process has.
inspector.on('Debugger.scriptParsed', ({ params: { url } }) => {
  if (url.startsWith('file:') && url !== import.meta.url) files.push(url)
})
inspector.post('Debugger.enable')
console.log(JSON.stringify({ result, files, builtIns }))
