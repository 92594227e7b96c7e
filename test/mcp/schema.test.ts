import fc from 'fast-check'
import { expect, test } from 'vitest'
import { normalizeSchema } from '../../src/mcp/schema.js'

const object = (properties, more = {}) => ({ type: 'object', properties, ...more })
const STRING = { type: 'string' }

test('a valid schema passes as it is', () => {
  const schema = object(
    { type: { enum: ['a', 'b'], default: 'a' }, items: { type: 'array', items: { $ref: '#/$defs/item' } }, any: true },
    { required: ['type'], additionalProperties: false, $defs: { item: { anyOf: [STRING, { type: 'null' }] } } },
  )
  expect(normalizeSchema(schema)).toEqual(schema)
})

test('branches at the top are offered together, and only what all need is required', () => {
  const schema = {
    oneOf: [object({ kind: { const: 'id' }, id: STRING }, { required: ['kind', 'id'] }), { $ref: '#/$defs/byName' }],
    $defs: { byName: object({ kind: { const: 'name' }, name: STRING }, { required: ['kind', 'name'] }) },
  }
  const kind = { anyOf: [{ const: 'id' }, { const: 'name' }] }
  expect(normalizeSchema(schema)).toEqual(
    object({ kind, id: STRING, name: STRING }, { required: ['kind'], $defs: schema.$defs }),
  )
})

test('older drafts are brought up to date', () => {
  const old = { pair: { items: [STRING, STRING] }, n: { minimum: 0, exclusiveMinimum: true, required: true } }
  expect(normalizeSchema(object(old, { $schema: 'http://json-schema.org/draft-04/schema#', required: null }))).toEqual(
    object({ pair: { prefixItems: [STRING, STRING] }, n: { minimum: 0 } }),
  )
})

test.each([
  [STRING, /"type": "object"/],
  [object({ n: { type: 'int' } }), /input\.properties\.n has the unknown type "int"/],
  [object({ n: 'string' }), /input\.properties\.n is not a schema/],
  [object({ 'filter[id]': STRING }), /"filter\[id\]"/],
  [Array.from({ length: 5000 }).reduce((inner) => object({ inner }), STRING), /nested/],
])('a schema beyond mending is refused with its fault (%#)', (schema, fault) => {
  expect(() => normalizeSchema(schema)).toThrow(fault)
})

test('whatever passes has an acceptable top, and passes again unchanged', () => {
  const { schema } = fc.letrec((tie) => ({
    schema: fc.record(
      {
        type: fc.constantFrom('object', 'string'),
        required: fc.oneof(fc.subarray(['a', 'b']), fc.jsonValue({ maxDepth: 0 })),
        properties: fc.dictionary(fc.constantFrom('a', 'b', 'anyOf'), tie('inner')),
        anyOf: fc.array(tie('inner'), { maxLength: 2 }),
        allOf: fc.array(tie('inner'), { maxLength: 2 }),
      },
      { requiredKeys: [] },
    ),
    inner: fc.oneof({ maxDepth: 3 }, fc.constantFrom(true, STRING, { $ref: '#/$defs/none' }), tie('schema')),
  }))
  const property = fc.property(schema, (given) => {
    const accepted = normalizeSchema({ ...given, type: 'object' })
    expect(Object.keys(accepted).filter((key) => key.endsWith('Of'))).toEqual([])
    expect(normalizeSchema(accepted)).toEqual(accepted)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
