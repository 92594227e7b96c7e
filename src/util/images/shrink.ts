import type { Pixels } from './types.js'

/**
 * Makes each pixel the average of the area that it covers, which keeps thin lines and small text. It is done here
 * because the libraries for it copy the whole picture, at up to 16 bytes a pixel.
 */
export function shrink(source: Pixels, maxSide: number): Pixels {
  const scale = maxSide / Math.max(source.width, source.height)
  if (scale >= 1) return source
  const width = Math.max(1, Math.round(source.width * scale))
  const height = Math.max(1, Math.round(source.height * scale))
  const [stepX, stepY] = [source.width / width, source.height / height]
  const data = new Uint8ClampedArray(width * height * 4)
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      data.set(averageArea(source, x * stepX, y * stepY, stepX, stepY), (y * width + x) * 4)
    }
  }
  return { data, width, height }
}

function averageArea(source: Pixels, left: number, top: number, width: number, height: number): number[] {
  const { data } = source
  const right = Math.min(left + width, source.width)
  const bottom = Math.min(top + height, source.height)
  let [red, green, blue, alpha] = [0, 0, 0, 0]
  for (let y = Math.floor(top); y < bottom; y++) {
    const rowShare = Math.min(y + 1, bottom) - Math.max(y, top)
    for (let x = Math.floor(left); x < right; x++) {
      const at = (y * source.width + x) * 4
      // The colour of a transparent pixel must not count.
      const weight = rowShare * (Math.min(x + 1, right) - Math.max(x, left)) * (data[at + 3] as number)
      red += weight * (data[at] as number)
      green += weight * (data[at + 1] as number)
      blue += weight * (data[at + 2] as number)
      alpha += weight
    }
  }
  return [red / alpha, green / alpha, blue / alpha, alpha / (width * height)]
}

/** For a format without transparency. */
export function putOnWhite({ data }: Pixels): void {
  for (let at = 0; at < data.length; at += 4) {
    const opacity = (data[at + 3] as number) / 255
    for (let channel = at; channel < at + 3; channel++) {
      data[channel] = (data[channel] as number) * opacity + 255 * (1 - opacity)
    }
  }
}
