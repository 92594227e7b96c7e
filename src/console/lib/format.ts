import type { Session } from '../../service/wire.js'

const DOLLARS = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' })
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' })
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })

export const formatCents = (cents: number | string): string => DOLLARS.format(Number(cents) / 100)
export const formatCount = (count: number): string => COMPACT.format(count)
export const formatMoment = (time: string): string => MOMENT.format(new Date(time))
export const formatClock = (time: string): string => CLOCK.format(new Date(time))

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`
  const seconds = Math.round(ms / 1000)
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

export function formatAge(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000)
  if (minutes < 1) return 'just now'
  if (minutes < 60) return `${minutes} min ago`
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : DAY.format(new Date(time))
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`
  return bytes < 999_950 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}

export function nameSession({ title, id }: Session): string {
  return title?.trim() || `Session ${id.slice(-6)}`
}

export function countTokens({ usage }: Session): { input: number; cached: number; output: number } {
  const { ephemeral_5m_input_tokens: brief = 0, ephemeral_1h_input_tokens: lasting = 0 } = usage.cache_creation ?? {}
  const cached = usage.cache_read_input_tokens ?? 0
  return { input: (usage.input_tokens ?? 0) + brief + lasting + cached, cached, output: usage.output_tokens ?? 0 }
}

export function countCents({ usage }: Session): number {
  return Number(usage.list_cost?.amount ?? 0)
}

/** An empty field is no budget. */
export function toBudget(dollars: string): Session['budget'] {
  if (!dollars) return null
  return { type: 'limit', max_list_cost: { amount: String(Math.round(Number(dollars) * 100)), currency: 'USD' } }
}
