const LONGEST_QUOTE = 400

/** Prints a retry, and if `verbose` each call, result and answer. */
export function showMessage({ type, subtype, message, error, attempt }, verbose) {
  if (subtype === 'api_retry') console.error(`  Request failed (${error}); retry ${attempt}.`)
  if (!verbose || !Array.isArray(message?.content)) return
  for (const { name = type, input, content, text, thinking } of message.content) {
    console.log(`  ${name}: ${quote(input ?? content ?? text ?? thinking ?? '')}`)
  }
}

export function quote(value) {
  return JSON.stringify(value ?? null).slice(0, LONGEST_QUOTE)
}
