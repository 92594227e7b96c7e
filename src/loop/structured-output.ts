import type { JsonSchema } from '../api/wire.js'
import { type Tool, ToolError } from '../ports/tool.js'
import { checkSchemaWithinLimits } from './tool-call/schema-check.js'
import { describeSchemaErrors } from './tool-call/validate.js'

export const STRUCTURED_OUTPUT = 'StructuredOutput'

/** The API takes only an object, with no alternatives at the top, as a tool's input. Any other answer is wrapped in one. */
export function structuredOutputTool(schema: JsonSchema): Tool {
  const isWrapped = schema.type !== 'object' || ['anyOf', 'oneOf', 'allOf'].some((keyword) => keyword in schema)
  const { $defs, definitions, ...body } = schema
  const wrapper = { type: 'object', properties: { answer: body }, required: ['answer'], $defs, definitions }
  return {
    spec: {
      name: STRUCTURED_OUTPUT,
      description: 'Give your final answer. Call it once, when the work is done.',
      input_schema: isWrapped ? wrapper : schema,
    },
    concurrent: false,
    checksOwnInput: true,
    facts: () => [],
    async run(input, { signal }) {
      const answer = isWrapped ? (input.answer ?? null) : input
      const errors = describeSchemaErrors(await checkSchemaWithinLimits(answer, schema, signal), schema)
      if (errors) throw new ToolError(`The answer does not fit the schema. Correct it and call again.\n${errors}`)
      return answer
    },
    present: () => 'The answer was accepted.',
  }
}
