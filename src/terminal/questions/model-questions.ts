// The dialogs of AskUserQuestion.
import { plainText } from '../../presentation/plain.js'
import type { AskUserQuestionInput } from '../../sdk-tools.js'
import { askText, choose } from '../screen/dialogs.js'
import type { Ui } from '../screen/ui.js'
import { paint } from '../style.js'
import type { Scrollback } from '../view/scrollback.js'

type Question = AskUserQuestionInput['questions'][number]

interface QuestionDeps {
  ui: Ui
  scrollback: Scrollback
}

/** The answers by the text of their question, or `undefined` on Esc. */
export async function askQuestions(
  deps: QuestionDeps,
  input: Record<string, unknown>,
  signal: AbortSignal,
): Promise<Record<string, string> | undefined> {
  const answers: [string, string][] = []
  for (const question of input.questions as Question[]) {
    const answer = await askQuestion(deps, question, signal)
    if (answer === undefined) return undefined
    answers.push([question.question, answer])
  }
  return Object.fromEntries(answers)
}

async function askQuestion(deps: QuestionDeps, asked: Question, signal: AbortSignal): Promise<string | undefined> {
  const { header, question, options, multiSelect } = asked
  const ticked = new Set<number>()
  const labels = (): string[] => options.flatMap(({ label }, index) => (ticked.has(index) ? label : []))
  const box = (index: number): string => (multiSelect ? (ticked.has(index) ? '[x] ' : '[ ] ') : '')

  for (let last: number | undefined; ; ) {
    const choice = await choose<number | 'done' | 'own'>(deps.ui, {
      title: multiSelect ? `${header}: pick any` : header,
      choices: [
        ...options.map(({ label }, index) => ({ key: String(index + 1), label: box(index) + label, value: index })),
        ...(multiSelect ? [{ key: 'd', label: 'Done', value: 'done' as const }] : []),
        { key: 'o', label: 'Something else…', value: 'own' },
      ],
      selected: last,
      signal,
      // A dialog's rows are clipped, so the whole question is printed above it.
      ...(last === undefined && { isGuarded: true, onShow: () => deps.scrollback.print(renderQuestion(asked)) }),
    })
    if (choice === undefined) return undefined
    if (choice === 'done') return labels().join(', ')
    if (choice === 'own') {
      const own = await askText(deps.ui, question, { signal })
      return own === undefined ? undefined : [...labels(), own].join(', ')
    }
    if (!multiSelect) return options[choice]?.label
    if (!ticked.delete(choice)) ticked.add(choice)
    last = choice
  }
}

function renderQuestion({ question, options }: Question): string {
  const lines = options.map(({ label, description }, index) => plainText(`${index + 1}. ${label}: ${description}`))
  return [`${paint('yellow', '?')} ${paint('bold', plainText(question))}`, ...lines].join('\n')
}
