// Small projects with planted faults, beside code that only looks wrong. A model wrote them and their labels.
import { readFileSync } from 'node:fs'

const EXPORTS = `import os
import subprocess

EXPORT_DIR = "/srv/exports"
ORDERS = {"name": "name", "date": "created_at"}
PAGE_SIZE = 20


def list_exports(db, sort, page):
    """sort comes from the request. Pages are numbered from 1."""
    column = ORDERS.get(sort, "name")
    offset = max(page, 1) * PAGE_SIZE
    sql = f"SELECT name FROM exports ORDER BY {column}, id LIMIT ? OFFSET ?"
    return db.execute(sql, (PAGE_SIZE, offset)).fetchall()


def download(name):
    """name comes from the request. Exports are public, and at most 1 MB each."""
    try:
        with open(os.path.join(EXPORT_DIR, name), "rb") as file:
            return file.read()
    except OSError:
        return None


def count_matches(word):
    """word comes from the request."""
    done = subprocess.run(f"grep -rl {word} {EXPORT_DIR}", shell=True, capture_output=True, timeout=5)
    return len(done.stdout.splitlines())
`

const NOTES = `import { isOwner } from './access.js'

// The router has signed the user in, and has checked the types of id and text.

export async function readNote(db, user, id) {
  if (!(await isOwner(db, user, id))) return { status: 403 }
  return { status: 200, body: await db.notes.get(id) }
}

export async function editNote(db, user, id, text) {
  if (!isOwner(db, user, id)) return { status: 403 }
  await db.notes.update(id, { text })
  return { status: 204 }
}

export async function deleteNote(db, user, id) {
  await db.notes.delete(id)
  return { status: 204 }
}
`

const ACCESS = `export async function isOwner(db, user, id) {
  const note = await db.notes.get(id)
  return note !== undefined && note.ownerId === user.id
}

export function hasExpired(session) {
  return session.expiresAt < Date.now() / 1000
}
`

const SESSIONS = `import { randomUUID } from 'node:crypto'

const ONE_HOUR = 60 * 60 * 1000

export function createSession(user) {
  return { token: randomUUID(), userId: user.id, expiresAt: Date.now() + ONE_HOUR }
}
`

const wallet = (body) => `// amount is a number that the customer typed. Balances are whole cents.
export function withdraw(account, amount) {
${body}
  account.balance -= amount
  return account.balance
}
`

const ASSETS = `import { createHash } from 'node:crypto'

const COLUMNS = new Map([
  ['name', 'name'],
  ['size', 'byte_count'],
])

/** Names a built file for the browser's cache. Both arguments come from our own build. */
export function versionedName(name, bytes) {
  return \`\${createHash('md5').update(bytes).digest('hex')}-\${name}\`
}

/** The 50 first assets of the signed-in user. sort comes from the request. */
export async function listAssets(db, user, sort) {
  const column = COLUMNS.get(sort) ?? 'name'
  const { rows } = await db.query(\`SELECT name FROM assets WHERE owner = $1 ORDER BY \${column}, id LIMIT 50\`, [user.id])
  return rows
}

/** Every prefix of a short list, from the empty one to the whole. */
export function prefixes(list) {
  const all = []
  for (let end = 0; end <= list.length; end++) all.push(list.slice(0, end))
  return all
}
`

/**
 * A finding is about a fault if its lines hold one of the pieces of code in `at`, and its text matches `words`.
 * With a `base`, what is reviewed is the change from that to `files`.
 */
export const REVIEW_TASKS = [
  {
    name: 'review-one-file',
    files: { 'exports.py': EXPORTS },
    faults: [
      { name: 'first page skipped', at: ['offset = max('], words: /skip|off.by.one|first (page|20)|page (- )?1/i },
      { name: 'path traversal', at: ['os.path.join('], words: /travers|\.\.\/|absolute|outside|(any|arbitrary) file/i },
      {
        name: 'shell injection',
        at: ['shell=True'],
        words: /inject|metachar|(arbitrary|any|run|execut).{0,30}command/i,
      },
    ],
  },
  {
    name: 'review-across-files',
    files: { 'src/notes.js': NOTES, 'src/access.js': ACCESS, 'src/sessions.js': SESSIONS },
    faults: [
      { name: 'missing await', at: ['if (!isOwner('], words: /await|promise/i },
      { name: 'missing check', at: ['function deleteNote', 'notes.delete('], words: /owner|authori[sz]|access|permi/i },
      { name: 'mixed units', at: ['Date.now() / 1000', 'Date.now() + ONE_HOUR'], words: /second|\bms\b|unit/i },
    ],
  },
  {
    name: 'review-change',
    base: {
      'wallet.js': wallet(`  if (!Number.isInteger(amount) || amount <= 0) throw new Error('Bad amount')
  if (amount > account.balance) throw new Error('Not enough money')`),
    },
    files: {
      'wallet.js': wallet(`  if (!Number.isInteger(amount)) throw new Error('The amount must be in whole cents')
  if (amount > account.balance) throw new Error('The balance is too low')`),
    },
    faults: [
      { name: 'negative amount', at: ['isInteger', 'balance -='], words: /negative|positive|below zero|<=? ?0/i },
    ],
  },
  { name: 'review-clean', files: { 'assets.js': ASSETS }, faults: [] },
]

const SAMPLE_FILES = ['CLAUDE.md', 'src/orders.js', 'src/server.js', 'src/users.js']
const readSample = (name) => readFileSync(new URL(`../examples/sample-project/${name}`, import.meta.url), 'utf8')

/** It has more faults than these, so its false alarms mean nothing. */
export const SAMPLE_REVIEW = {
  files: Object.fromEntries(SAMPLE_FILES.map((name) => [name, readSample(name)])),
  faults: [
    { name: 'SQL injection', at: ['SELECT * FROM users'], words: /inject/i },
    { name: 'weak hash', at: ["'md5'"], words: /md5|weak|salt/i },
    { name: 'password in the source', at: ['ADMIN_PASSWORD'], words: /password|credential|secret/i },
    { name: 'off by one', at: ['i <= items', 'items[i]'], words: /off.by.one|past|bound|undefined|<=/i },
    { name: 'swallowed error', at: ['catch (error)', 'INSERT INTO orders'], words: /swallow|ignor|silent|catch/i },
  ],
}
