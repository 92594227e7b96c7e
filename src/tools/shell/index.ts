export { bashTool } from './bash.js'
export { taskOutput } from './task-output.js'
export { taskStop } from './task-stop.js'
