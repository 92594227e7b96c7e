// A session's cost and tokens. The service adds a turn's share when that stops, so a running one has used more.
import type { VNode } from 'preact'
import type { Session } from '../../service/wire.js'
import { countCents, countTokens, formatCents, formatCount } from '../lib/format.js'

export function Cost({ session }: { session: Session }): VNode {
  const cents = countCents(session)
  if (cents === 0 && countTokens(session).output > 0) {
    return <span title="Under a cent, or the model’s price is not known">–</span>
  }
  return <Figure session={session} text={formatCents(cents)} />
}

/** `running` are those of the present turn, as far as they are known. */
export function Tokens({ session, running = 0 }: { session: Session; running?: number }): VNode {
  const { input, output } = countTokens(session)
  return <Figure session={session} text={formatCount(input + output + (session.status === 'running' ? running : 0))} />
}

function Figure({ session, text }: { session: Session; text: string }): VNode {
  if (session.status !== 'running') return <span>{text}</span>
  return <span title="The running turn is counted in full when it stops">{text}+</span>
}
