import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { WireEvent } from '../../service/wire.js'
import { Empty } from '../components/states.js'
import { formatCount, formatDuration } from '../lib/format.js'
import type { Feed } from './feed.js'
import { Log } from './log.js'
import { type Step, toSteps } from './steps.js'

export function Timeline({ feed, events }: { feed: Feed; events: WireEvent[] }): VNode {
  const steps = useMemo(() => toSteps(events), [events])
  const header = steps.length > 0 && (
    <div class="step head" aria-hidden="true">
      <span class="name">Step</span>
      <span class="scale">Share of its turn, without waits</span>
      <span>Time</span>
      <span>In</span>
      <span>Out</span>
    </div>
  )
  return (
    <Log label="Timeline" feed={feed} items={steps} draw={drawStep} header={header}>
      {steps.length === 0 && <Empty title="Nothing has run yet" />}
    </Log>
  )
}

function drawStep({ id, kind, label, start, end, isOpen, isError, tokens, turn }: Step): VNode {
  const share = (ms: number): string => `${turn ? (100 * ms) / Math.max(1, turn.end - turn.start) : 0}%`
  const count = (side: 'input' | 'output'): VNode => (
    <span>
      {tokens && formatCount(tokens[side])}
      {tokens && <span class="unseen"> {side} tokens</span>}
    </span>
  )
  return (
    <div key={id} class={`step ${kind}${isError ? ' failed' : ''}`}>
      <span class="name" title={label}>
        {isError && 'Failed: '}
        {label}
      </span>
      {turn && (
        <span class="track">
          <span style={{ left: share(start - turn.start), width: share(end - start) }} />
        </span>
      )}
      <span>{isOpen ? '…' : formatDuration(end - start)}</span>
      {count('input')}
      {count('output')}
    </div>
  )
}
