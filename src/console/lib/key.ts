// The key lives in the browser's storage, and leaves it only in a header.
import { useEffect, useState } from 'preact/hooks'

const ITEM = 'agent-kernel.key'
const changes = new EventTarget()

interface SignIn {
  key: string | null
  /** The server stopped taking the last key. */
  wasRefused?: boolean
}

export function readKey(): string | null {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM)
}

export function signIn(key: string, isRemembered: boolean): void {
  const storage = isRemembered ? localStorage : sessionStorage
  storage.setItem(ITEM, key)
  changes.dispatchEvent(new Event('change'))
}

/** Drops the unsent messages too. */
export function signOut(): void {
  sessionStorage.clear()
  localStorage.removeItem(ITEM)
  changes.dispatchEvent(new Event('change'))
}

export function dropRefusedKey(key: string): void {
  if (key !== readKey()) return
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(ITEM)
  changes.dispatchEvent(new Event('refused'))
}

export function useSignIn(): SignIn {
  const [state, setState] = useState<SignIn>({ key: readKey() })
  useEffect(() => {
    const update = ({ type }: Event): void => setState({ key: readKey(), wasRefused: type === 'refused' })
    changes.addEventListener('change', update)
    changes.addEventListener('refused', update)
    // From another tab.
    addEventListener('storage', update)
  }, [])
  return state
}
