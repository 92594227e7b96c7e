import { crc32, deflateSync } from 'node:zlib'

const STRIPE_WIDTH = 100
const HEIGHT = 200
const MAGIC = Buffer.from('89504e470d0a1a0a', 'hex')
/** Eight bits for each of red, green and blue, and no interlacing. */
const FORMAT = Buffer.from([8, 2, 0, 0, 0])

/** A PNG file with an upright stripe for each `[red, green, blue]`. */
export function drawStripes(colours) {
  const row = Buffer.from([0, ...colours.flatMap((colour) => Array(STRIPE_WIDTH).fill(colour).flat())])
  return Buffer.concat([
    MAGIC,
    toChunk('IHDR', toUint32(colours.length * STRIPE_WIDTH), toUint32(HEIGHT), FORMAT),
    toChunk('IDAT', deflateSync(Buffer.concat(Array(HEIGHT).fill(row)))),
    toChunk('IEND'),
  ])
}

function toChunk(type, ...data) {
  const body = Buffer.concat([Buffer.from(type), ...data])
  return Buffer.concat([toUint32(body.length - type.length), body, toUint32(crc32(body))])
}

function toUint32(value) {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}
