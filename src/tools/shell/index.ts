export { bashTool } from './bash.js'
export { taskStop } from './task-stop.js'
