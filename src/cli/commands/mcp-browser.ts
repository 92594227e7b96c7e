import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { createInterface } from 'node:readline'

interface BrowserSignIn {
  redirectUrl: string
  /** Resolves with the address to which the browser returned. */
  authorize(url: string): Promise<string>
  close(): void
}

/** Listens on this machine for the browser's return. Where the browser is elsewhere, its last address can be pasted. */
export async function openBrowserSignIn(port: number | undefined, opensBrowser: boolean): Promise<BrowserSignIn> {
  let awaited: { state: string | null; resolve(address: string): void } | undefined
  // Any page or program can reach the port, so only the answer to our own request counts.
  function accept(address: string): boolean {
    const state = new URLSearchParams(address.split('?')[1]).get('state')
    if (!awaited || state !== awaited.state) return false
    awaited.resolve(address)
    return true
  }

  const server = createServer(({ url = '' }, response) => {
    const isOurs = accept(url)
    response.writeHead(isOurs ? 200 : 404, { 'content-type': 'text/plain' })
    response.end(isOurs ? 'You can close this page. The terminal has the result.' : 'No sign-in is waiting for this.')
  })
  await once(server.listen(port ?? 0, '127.0.0.1'), 'listening')
  const pasted = createInterface({ input: process.stdin }).on('line', (line) => {
    if (line.trim() && !accept(line.trim()))
      process.stderr.write('That is not the address that this sign-in ends at.\n')
  })

  return {
    redirectUrl: `http://localhost:${(server.address() as AddressInfo).port}/callback`,
    authorize: (url) =>
      new Promise((resolve) => {
        awaited = { state: new URL(url).searchParams.get('state'), resolve }
        process.stderr.write(
          `Sign in at:\n\n${url}\n\nIf the browser ends at a page that does not load, paste its address here.\n`,
        )
        if (opensBrowser) openBrowser(url)
      }),
    close() {
      pasted.close()
      server.close().closeAllConnections()
    },
  }
}

function openBrowser(url: string): void {
  const opener = spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [url], { stdio: 'ignore', detached: true })
  opener.on('error', () => {}).unref() // The address is on the screen too.
}
