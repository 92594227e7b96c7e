import { useRef, useState } from 'preact/hooks'

export interface Action {
  isBusy: boolean
  error?: unknown
  /** Does nothing while the last work is under way. */
  run(work: () => Promise<unknown>): Promise<void>
}

/** For a change that the user asks for. It is never repeated by itself, since it may have taken effect. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isBusy: false })
  const isRunning = useRef(false)

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return
    isRunning.current = true
    setState({ isBusy: true })
    const error = await work().then(
      () => undefined,
      (thrown: unknown) => thrown,
    )
    isRunning.current = false
    setState({ isBusy: false, error })
  }
  return { ...state, run }
}
