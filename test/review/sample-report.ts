// Reports made without a review, for the tests of what is done with one.
export const BASE = 'b'.repeat(40)
export const HEAD = 'a'.repeat(40)

export const sampleFinding = (more = {}) => ({
  id: 'f1',
  severity: 'HIGH',
  category: 'correctness',
  title: 'Wrong sum',
  file: 'src/a.js',
  line: 2,
  endLine: more.line ?? 2,
  quote: 'const b = 2',
  problem: 'It breaks.',
  ...more,
})

export const sampleReport = ({ files = {}, ...more } = {}) => ({
  version: 1,
  complete: true,
  shortfalls: [],
  findings: [],
  unverified: [],
  disproved: [],
  preexisting: [],
  known: [],
  dismissed: [],
  root: '/repo',
  pathPrefix: '',
  change: { base: BASE, head: HEAD },
  failOn: null,
  files: { total: 1, read: 1, unread: [], excluded: [], denied: [], skipped: [], ...files },
  model: 'claude-sonnet-4-6',
  turns: 1,
  costUsd: 0.25,
  sessionId: 'session',
  auditLog: null,
  ...more,
})
