/** Calls a program's logger or listener. Neither a throw nor a rejection may end the work that it reports on. */
export function callIgnoringErrors(callback: () => unknown): void {
  try {
    Promise.resolve(callback()).catch(() => {})
  } catch {
    // There is nowhere left to report it.
  }
}
