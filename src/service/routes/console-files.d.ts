// The module that scripts/build-console.mjs provides.

declare module '#console' {
  /** `gzipped` is in base64. */
  const files: { path: string; type: string; gzipped: string }[]
  export default files
}
