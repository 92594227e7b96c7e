// A peer that is too old is refused when it is first needed, with the command that installs a newer one.
import assert from 'node:assert/strict'
import { connectClient } from 'agent-kernel/worker'

await assert.rejects(connectClient({ database: 'redis://127.0.0.1:1' }), {
  code: 'missing_peer',
  message: /but 5\.[\d.]+ is installed: npm install "bullmq@>=6\./,
})
