import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type Slot, SlotPool } from '../../src/util/slot-pool.js'

const settle = () => new Promise(setImmediate)

/** Asks for slots, and returns the list that they land in. */
function ask(pool, owner, count, signal?) {
  const slots = []
  for (let i = 0; i < count; i++) {
    pool.take(owner, signal).then(
      (slot) => slots.push(slot),
      () => {},
    )
  }
  return slots
}

test('owners that never let go leave room for the next', async () => {
  const pool = new SlotPool(64)
  const held = [...'abcdefgh'].map((owner) => ask(pool, owner, 100))
  await settle()
  expect(held.map((slots) => slots.length)).toEqual([48, 4, 3, 2, 2, 1, 1, 1])
})

test('a freed slot goes to the owner who holds least, not to the one who asked first', async () => {
  const pool = new SlotPool(64)
  const first = ask(pool, 'first', 1000)
  const second = ask(pool, 'second', 1000)
  await settle()
  for (const slot of first.splice(0, 20)) slot.release()
  await settle()
  expect([first.length, second.length]).toEqual([28, 20])
})

test('the longest idle holder is reclaimed, only on demand, and has closed before its room is used', async () => {
  const pool = new SlotPool(2)
  const [older, newer] = [await pool.take('a'), await pool.take('b')]
  const events = []
  older.setIdle(() => settle().then(() => events.push('older closed')))
  newer.setIdle(() => events.push('newer closed'))
  await settle()
  events.push('asked')
  await pool.take('c')
  expect(events).toEqual(['asked', 'older closed'])
  expect([older.setBusy(), newer.setBusy()]).toEqual([false, true])
})

test('whatever holders do, the size is kept and no slot is lost', async () => {
  const actions = fc.constantFrom('take', 'take', 'abort', 'release', 'idle', 'busy')
  const steps = fc.array(fc.tuple(actions, fc.nat(20)), { minLength: 30, maxLength: 80 })
  const holds = fc.asyncProperty(steps, async (list) => {
    const pool = new SlotPool(5)
    const live = new Set<Slot>()
    let waits = new AbortController()
    for (const [action, n] of list) {
      const slot = [...live][n % live.size]
      if (action === 'take') pool.take(n % 3, waits.signal).then(live.add.bind(live), () => {})
      if (action === 'release' && live.delete(slot)) slot.release()
      if (action === 'idle') slot?.setIdle(() => live.delete(slot))
      if (action === 'busy') slot?.setBusy(n % 3)
      if (action === 'abort') {
        waits.abort()
        waits = new AbortController()
      }
      await settle()
      expect(live.size).toBeLessThanOrEqual(5)
    }
    waits.abort()
    for (const slot of live) slot.release()
    expect([pool.isUnused, pool.isContended]).toEqual([true, false])
  })
  await fc.assert(holds, { seed: 1, numRuns: 100 })
})
