import { mkdirSync, readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { Files } from '../../src/service/store/files.js'
import { project } from '../support/index.js'

// One in 200 fails while its file is still being opened, which is too rare to reach over HTTP in a quick test.
test('bytes that fail at once leave no file', async () => {
  const folder = project().path('.')
  mkdirSync(`${folder}/incoming`)
  const files = new Files(undefined, folder)
  const bytes = { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(new Error('cut off')) }) }
  for (let round = 0; round < 1500; round++) await expect(files.add('w', {}, bytes)).rejects.toThrow('cut off')
  expect(readdirSync(folder, { recursive: true })).toEqual(['incoming'])
})
