export type ImageType = 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp'

export interface ImageSize {
  width: number
  height: number
}

export interface EncodedImage extends ImageSize {
  bytes: Uint8Array
  type: ImageType
}

/** Four bytes to a pixel: red, green, blue and alpha. */
export interface Pixels extends ImageSize {
  data: Uint8ClampedArray
}

export interface ScaleJob {
  image: EncodedImage
  maxSide: number
  maxBytes: number
}
