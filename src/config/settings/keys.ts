import type { Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'

/** A key is `name`, or `name.inner`, where `inner` may hold more dots. */
export function splitKey(key: string): [name: string, inner?: string] {
  const dot = key.indexOf('.')
  return dot < 0 ? [key] : [key.slice(0, dot), key.slice(dot + 1)]
}

export function getSetting(settings: Settings, key: string): unknown {
  const [name, inner] = splitKey(key)
  const value = settings[name]
  if (inner === undefined) return value
  return isRecord(value) ? value[inner] : undefined
}

export function withoutSetting(settings: Settings, key: string): Settings {
  const [name, inner] = splitKey(key)
  const { [name]: value, ...rest } = settings
  if (inner === undefined || !isRecord(value)) return rest
  const { [inner]: _dropped, ...kept } = value
  return { ...rest, [name]: kept }
}
