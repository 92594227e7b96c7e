// The text of the schema library as CommonJS, which scripts/build.mjs provides.
declare module '#json-schema' {
  const source: string
  export default source
}
