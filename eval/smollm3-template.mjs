// Prints SmolLM3's chat template, extended to show the model its earlier calls: node smollm3-template.mjs TEMPLATE
import { readFileSync } from 'node:fs'

const REPLY = String.raw`{{- content.lstrip("\n") + "<|im_end|>\n" -}}`
// In the form that the template itself asks the model to write.
const REPLY_WITH_CALLS = String.raw`{{- content.lstrip("\n") -}}
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + '}\n</tool_call>' -}}
{%- endfor -%}
{{- "<|im_end|>\n" -}}`

const template = readFileSync(process.argv[2], 'utf8')
if (!template.includes(REPLY)) throw new Error("That is not SmolLM3's template as this script knows it.")
process.stdout.write(template.replace(REPLY, REPLY_WITH_CALLS))
