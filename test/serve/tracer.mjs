// Prints the name of each span that ends.
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node'

const nothing = async () => {}
const onEnd = ({ name }) => console.error(`span ${name}`)
new NodeTracerProvider({
  spanProcessors: [{ onEnd, onStart: nothing, forceFlush: nothing, shutdown: nothing }],
}).register()
