// No test may see the developer's own keys, proxies or home folder.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, vi } from 'vitest'

const FOREIGN =
  /^(ANTHROPIC|CLAUDE|OPENAI|AWS|GOOGLE|GCLOUD|CLOUD_ML|AZURE|AGENT_KERNEL|OTEL|MCP_)|^(https?|all|no)_proxy$/i
for (const name of Object.keys(process.env)) if (FOREIGN.test(name)) delete process.env[name]

const home = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-home-')))
process.env.HOME = home
afterAll(() => {
  // The next file runs in this same process.
  vi.unstubAllEnvs()
  vi.useRealTimers()
  vi.restoreAllMocks()
  rmSync(home, { recursive: true, force: true, maxRetries: 3 })
})
