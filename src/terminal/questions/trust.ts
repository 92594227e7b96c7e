import {
  getProjectTrust,
  type Options,
  type PermissionUpdate,
  type ProjectGrant,
  setProjectTrust,
} from '../../index.js'
import { visibleText } from '../../presentation/visible.js'
import { formatRule } from '../../util/rule-text.js'
import { errorMessage } from '../../util/text.js'
import type { ProjectLog } from '../input/project-log.js'
import { choose } from '../screen/dialogs.js'
import type { Ui } from '../screen/ui.js'
import { paint } from '../style.js'
import type { Scrollback } from '../view/scrollback.js'

const VERBS = { hook: 'Runs on', server: 'Starts', rule: 'Allows', setting: 'Sets' }

interface TrustDeps {
  ui: Ui
  scrollback: Scrollback
  /** The rules that the user has saved here with "always", which are no reason to doubt the project. */
  ownRules: ProjectLog
}

/** Asks whether to trust the project, if its files would run or allow something, and before they do. */
export class Trust {
  /** The `trustProject` option. Once it is set, by a flag or an answer, nobody is asked. */
  option: boolean | undefined
  readonly #deps: TrustDeps

  constructor(deps: TrustDeps, option: boolean | undefined) {
    this.#deps = deps
    this.option = option
  }

  /** For each new query, since the files may have changed. Returns `false` if the user would rather leave. */
  async confirm(options: Options): Promise<boolean> {
    if (this.option !== undefined) return true
    const { ui, scrollback, ownRules } = this.#deps
    const { projectRoot, isTrusted, grants } = await getProjectTrust(options)
    const isOwn = ({ kind, detail }: ProjectGrant): boolean => kind === 'rule' && ownRules.entries.includes(detail)
    if (isTrusted || grants.every(isOwn)) return true

    const trusts = await choose(ui, {
      title: 'Do you trust this project?',
      choices: [
        { key: 'y', label: 'Yes, now and later', value: true },
        { key: 'n', label: 'No, go on without its settings', value: false },
      ],
      selected: 1,
      isGuarded: true,
      onShow: () => scrollback.print(renderGrants(projectRoot, grants)),
    })
    if (trusts === false) this.option = false
    if (!trusts) return trusts !== undefined
    await setProjectTrust(true, options).catch((error: unknown) => {
      this.option = true
      scrollback.note(`${errorMessage(error)} The project is trusted for this run only.`, 'warning')
    })
    return true
  }

  /** A rule that is saved to an untrusted project's file would not be read again, so it is kept for the session. */
  confine(update: PermissionUpdate): PermissionUpdate {
    return this.option === false ? { ...update, destination: 'session' } : update
  }

  async noteOwnRules(updates: PermissionUpdate[]): Promise<void> {
    const saved = updates.filter(({ destination }) => destination !== 'session')
    for (const rule of saved.flatMap((update) => (update.type === 'addRules' ? update.rules : []))) {
      await this.#deps.ownRules.add(formatRule(rule))
    }
  }
}

function renderGrants(projectRoot: string, grants: ProjectGrant[]): string {
  const lines = grants.map(
    ({ kind, detail, source }) => `  ${VERBS[kind]} ${visibleText(detail)} ${paint('dim', `(${visibleText(source)})`)}`,
  )
  return [`${paint('yellow', '?')} The files in ${visibleText(projectRoot)} bring the following.`, ...lines].join('\n')
}
