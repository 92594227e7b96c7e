// The code that reads the user's and the project's files. A query that needs one reader needs all, so they load as one.
export { readExtensions } from './project/extensions.js'
export { createInstructions } from './project/instructions.js'
export { readSettings } from './settings/effective.js'
