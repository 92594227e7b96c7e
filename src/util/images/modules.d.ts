// Modules that scripts/build-image-thread.mjs provides.

declare module '*.wasm' {
  const base64: string
  export default base64
}

declare module '#image-thread' {
  const source: string
  export default source
}
