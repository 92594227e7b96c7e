import { defineTool, type SessionValues, type Tool } from '../ports/tool.js'

interface TodoItem {
  content: string
  status: 'pending' | 'in_progress' | 'completed'
  activeForm: string
}

const STATE_KEY = 'todos'

/** The list as the model is reminded of it. */
export function describeTodos(state: SessionValues): string {
  const todos = state.get<TodoItem[]>(STATE_KEY) ?? []
  return todos.map(({ status, content }) => `- [${status}] ${content}`).join('\n')
}

export const todoWrite: Tool = defineTool<{ todos: TodoItem[] }, { oldTodos: TodoItem[]; newTodos: TodoItem[] }>({
  spec: {
    name: 'TodoWrite',
    description: 'Replace your to-do list, which the user sees. Use it for work of several steps, and keep it current.',
    input_schema: {
      type: 'object',
      properties: {
        todos: {
          type: 'array',
          items: {
            type: 'object',
            properties: {
              content: { type: 'string' },
              status: { type: 'string', enum: ['pending', 'in_progress', 'completed'] },
              activeForm: { type: 'string', description: 'Shown while in progress: "Running tests"' },
            },
            required: ['content', 'status', 'activeForm'],
          },
        },
      },
      required: ['todos'],
    },
  },
  concurrent: false,
  facts: () => [{ kind: 'action', needs: 'nothing', readOnly: true }],
  async run({ todos }, { state }) {
    const oldTodos = state.get<TodoItem[]>(STATE_KEY) ?? []
    state.set(STATE_KEY, todos)
    return { oldTodos, newTodos: todos }
  },
  present({ newTodos }) {
    const completed = newTodos.filter((todo) => todo.status === 'completed')
    return `Saved the list: ${completed.length} of ${newTodos.length} completed.`
  },
})
