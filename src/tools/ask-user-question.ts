import type { ToolSpec } from '../api/wire.js'
import { defineTool, type Tool, ToolError } from '../ports/tool.js'

interface UserQuestion {
  question: string
  header: string
  multiSelect?: boolean
  options: { label: string; description: string; preview?: string }[]
}

/** All but `questions` is added by whoever answers. */
interface QuestionsAndAnswers {
  questions: UserQuestion[]
  /** By the text of the question. */
  answers?: Record<string, string>
  annotations?: Record<string, { notes?: string }>
  /** A reply that belongs to no one question. */
  response?: string
}

const PREVIEWS = {
  markdown: 'A mock-up or a sample in Markdown, if seeing it helps to choose',
  html: 'A mock-up or a sample as a fragment of HTML with no scripts or style sheets, if seeing it helps to choose',
}

type PreviewFormat = keyof typeof PREVIEWS

function buildSpec(format: PreviewFormat | undefined): ToolSpec {
  const preview = format && { preview: { type: 'string', description: PREVIEWS[format] } }
  const option = {
    type: 'object',
    properties: { label: { type: 'string' }, description: { type: 'string' }, ...preview },
    required: ['label', 'description'],
  }
  const question = {
    type: 'object',
    properties: {
      question: { type: 'string' },
      header: { type: 'string', description: 'A tag of a word or two' },
      multiSelect: { type: 'boolean' },
      options: { type: 'array', minItems: 2, maxItems: 4, items: option },
    },
    required: ['question', 'header', 'options'],
  }
  return {
    name: 'AskUserQuestion',
    description:
      'Ask the user to choose, when the decision is theirs and you cannot find the answer yourself. ' +
      'They can always type their own answer, so offer no "Other".',
    input_schema: {
      type: 'object',
      properties: { questions: { type: 'array', minItems: 1, maxItems: 4, items: question } },
      required: ['questions'],
    },
  }
}

/** With a format, the model may give each option a preview in it. */
export function askUserQuestion(previewFormat?: PreviewFormat): Tool {
  return defineTool<QuestionsAndAnswers, QuestionsAndAnswers>({
    spec: buildSpec(previewFormat),
    concurrent: false,
    prepare({ questions }) {
      if (new Set(questions.map(({ question }) => question)).size < questions.length) {
        throw new ToolError('Two questions have the same text, so their answers could not be told apart. Reword one.')
      }
      // Only the questions go on: answers written by the model would pass for the user's.
      return { questions: questions.map((asked) => ({ ...asked, multiSelect: asked.multiSelect ?? false })) }
    },
    facts: () => [{ kind: 'action', needs: 'user', readOnly: true }],
    async run({ questions = [], answers, annotations, response }) {
      return { questions, answers: answers ?? {}, ...(annotations && { annotations }), ...(response && { response }) }
    },
    present({ questions, answers = {}, annotations, response }) {
      const asked = new Set([...questions.map(({ question }) => question), ...Object.keys(answers)])
      const paragraphs = [...asked].map((text) => {
        const notes = annotations?.[text]?.notes
        return `Q: ${text}\nA: ${answers[text] || '(The user gave no answer.)'}${notes ? `\nTheir note: ${notes}` : ''}`
      })
      if (response) paragraphs.push(`The user wrote: ${response}`)
      return paragraphs.join('\n\n') || 'The user gave no answer.'
    },
  })
}
