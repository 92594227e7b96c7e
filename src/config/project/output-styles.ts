import { basename } from 'node:path'
import type { OutputStyle } from '../../ports/project.js'
import { defineEach, type Origin } from './origin.js'

/** `path` is a folder of styles, or one of them. */
export async function readOutputStyles(origin: Origin, path: string): Promise<OutputStyle[]> {
  return defineEach(origin, await origin.reader.readAll(path, origin.within), (file, front, text) => ({
    name: origin.prefix + (front.text('name') ?? basename(file.path).slice(0, -'.md'.length)),
    text,
    isForced: origin.kind === 'plugin' && front.flag('force-for-plugin'),
  }))
}
