import type { VNode } from 'preact'
import { Field, Form, type ReadField } from '../components/form.js'
import { Screen } from '../components/layout.js'
import { Notice } from '../components/states.js'
import { checkKey } from '../lib/api.js'
import { signIn } from '../lib/key.js'

async function submit(read: ReadField): Promise<void> {
  const key = read('key').trim()
  if (!/^[ -~]+$/.test(key)) throw new Error('A key has only ASCII letters, digits and punctuation.')
  await checkKey(key)
  signIn(key, read('remember') !== '')
}

export function SignInPage({ wasRefused }: { wasRefused?: boolean }): VNode {
  return (
    <main class="sign-in">
      <Screen title="agent-kernel">
        <p class="muted">
          Use the key that the server printed at its first start, or <code>AGENT_KERNEL_SERVE_KEY</code>.
        </p>
        <Notice error={wasRefused && 'The server no longer takes your key.'} />
        <Form submit="Sign in" onSubmit={submit}>
          <Field label="Key">
            <input name="key" type="password" autocomplete="current-password" required autofocus />
          </Field>
          <label class="check">
            <input name="remember" type="checkbox" /> Stay signed in on this device
          </label>
        </Form>
      </Screen>
    </main>
  )
}
