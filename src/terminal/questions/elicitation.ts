// An MCP server's request for input: a page to visit, or a form that is asked one field at a time.
import type { ElicitationRequest, ElicitationResult } from '../../index.js'
import { visibleText } from '../../presentation/visible.js'
import { isRecord } from '../../util/objects.js'
import { askText, choose } from '../screen/dialogs.js'
import type { Ui } from '../screen/ui.js'
import type { Scrollback } from '../view/scrollback.js'

type FieldValue = string | number | boolean | string[]

export async function askForServer(
  { ui, scrollback }: { ui: Ui; scrollback: Scrollback },
  { serverName, message, url, requestedSchema }: ElicitationRequest,
  signal: AbortSignal,
): Promise<ElicitationResult> {
  const agrees = await choose(ui, {
    title: `The server ${serverName} asks for your input.`,
    choices: [
      { key: 'y', label: url ? 'I will open that page' : 'Answer', value: true },
      { key: 'n', label: 'Decline', value: false },
    ],
    isGuarded: true,
    signal,
    onShow: () => scrollback.print(visibleText(url ? `${message}\n${url}` : message)),
  })
  if (!agrees) return { action: agrees === undefined ? 'cancel' : 'decline' }
  if (url) return { action: 'accept' }

  const fields = isRecord(requestedSchema?.properties) ? requestedSchema.properties : {}
  const content: [string, FieldValue][] = []
  for (const [name, field] of Object.entries(fields)) {
    const value = await askField(ui, name, isRecord(field) ? field : {}, signal)
    if (value === undefined) return { action: 'cancel' }
    if (value !== '') content.push([name, value])
  }
  return { action: 'accept', content: Object.fromEntries(content) }
}

async function askField(
  ui: Ui,
  name: string,
  field: Record<string, unknown>,
  signal: AbortSignal,
): Promise<FieldValue | undefined> {
  const title = [field.title ?? name, field.description].filter(Boolean).join(': ')
  const titled = Array.isArray(field.oneOf) ? field.oneOf.map((each) => each?.const) : undefined
  const values = field.type === 'boolean' ? [true, false] : (field.enum ?? titled)
  if (Array.isArray(values)) {
    return choose<FieldValue>(ui, { title, choices: values.map((value) => ({ label: String(value), value })), signal })
  }
  for (;;) {
    const text = await askText(ui, field.type === 'array' ? `${title} (with commas)` : title, { signal })
    if (text && field.type === 'array') return text.split(',').map((item) => item.trim())
    if (!text || (field.type !== 'number' && field.type !== 'integer')) return text
    if (Number.isFinite(Number(text))) return Number(text)
  }
}
