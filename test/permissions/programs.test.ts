// What each known program is taken to do with its arguments.
import { expect, test } from 'vitest'
import { lines, running, testVerdicts } from './decisions.js'

const each = (start, endings) => endings.split(' ').map((ending) => `${start} ${ending}`.trim())

testVerdicts(
  'programs that open no file run unasked, unless they would set something',
  {},
  {
    allow: [
      ...each('', ': true false echo pwd sleep seq tr basename dirname whoami id uname nproc which date'),
      ...each('date', '+%F -u -R -I -Iseconds --utc'),
      ...each('printf', "a-b %s %%s '%s\\n' %dn"),
      ...['node -v', 'node --version', 'python --version', 'python3 --version'],
    ],
    ask: [
      ...each('date', '-s 0101 -us -I1 --utcx x+ -s+1'),
      ...each('printf', '-v %n %5n %ln %-5lln'),
      ...each('node', 'a.js -vx a-v'),
      ...lines`
        date -u 0101
        printf
        node
        node -v a.js
        python a.py
        python --version a.py`,
    ],
  },
)

testVerdicts(
  'test only asks about one file',
  {},
  {
    allow: ['test -f a', '[ -d sub ]'],
    ask: ['test', 'test -f', 'test -v a', 'test -fx a', 'test x-f a', 'test -f a -o -v b', 'test -f /away/a'],
  },
)

testVerdicts(
  'sed only filters text',
  {},
  {
    allow: each('sed -n', "1p 1d 2q s/a/b/g 's|[^/]*||' 10,20p '$p' 5,+10p /ab/p /a/,/b/p '1p;2p'").concat(
      "sed -n '1p; 2p' a",
    ),
    ask: [...each('sed -n', "s/a/b/e s/a/b/wc 1pw w1p '1p;wb' /a/e 1,p"), 'sed', 'sed -e wb 1p', 'sed -f a 1p'],
  },
)

testVerdicts(
  'find only lists',
  {},
  {
    allow: lines`
      find
      find sub a-b
      find ! -empty
      find \( -name a -o -iname -delete \) -print
      find . -maxdepth 1 -mtime 2 -mmin 3 -print0`,
    ask: [
      ...each('find .', '-delete -fprint -fprintf -ok -follow -printx -namex'),
      ...['find -delete', 'find /away', 'find . /away -ls', 'find . -name a -delete', 'find . -ls x-ls'],
    ],
  },
)

testVerdicts(
  'git only shows',
  {},
  {
    allow: [
      ...each('git', 'status diff log show rev-list blame ls-files rev-parse merge-base describe branch tag remote'),
      ...lines`
        git status -sb
        git diff --cached
        git log -5 --oneline
        git blame -L 1,2 a
        git ls-files --others
        git rev-parse --show-toplevel
        git merge-base --is-ancestor a b
        git describe --tags
        git branch -l a
        git branch --show-current
        git tag --list v1
        git tag -n
        git remote -v
        git --no-pager log
        cd bare/clone && git status
        cd half && git status`,
    ],
    ask: lines`
      git
      git --no-pager
      git push
      git branch a
      git tag a
      git remote add
      git log --output=a
      git log -#
      git log -5x
      git log --grep -p
      git show HEAD:../a
      cd bare && git status
      cd bare/deep && git status
      cd linked && git status`,
  },
)

testVerdicts(
  'git shows content only where it is asked to, which matters under a Read rule',
  { deny: ['Read(.env)'] },
  {
    allow: [
      ...each('git diff', '-s --no-patch --stat --numstat --shortstat --name-only --name-status --quiet'),
      ...['git log', 'git status -u'],
    ],
    ask: [
      ...each('git log', '-p -u -U1 -Sa -Ga --patch --unified --word-diff --function-context --check'),
      ...['git show', 'git diff', 'git diff --stat -p', 'git status; git diff', 'cd sub && git show'],
    ],
    deny: ['git blame .env', 'git show HEAD:.env'],
  },
)

testVerdicts(
  'the usual flags of readers are known',
  {},
  {
    allow: lines`
      ls -la --color=auto
      du -sh -d 1
      stat -c %s a
      wc -l a
      realpath -e a
      readlink -f a
      cat -n a
      tail -20 a
      cut -d , -f 1 a
      sort -k 2 a
      uniq -c a
      egrep -i a b
      rg --hidden -g x a`,
    ask: each('', 'mv chmod diff awk jq less more base64 xxd hexdump strings paste source .'),
  },
)

testVerdicts(
  'the usual flags of plain file commands are known',
  { mode: 'acceptEdits' },
  {
    allow: ['touch -c a', 'mkdir -p a', 'tee -a a', 'rmdir -v a', 'rm -rf sub', 'cp -f a b', 'sort -o a b'],
    ask: ['cp -r sub b', 'sed -i 1p a', 'rmdir -p a', 'touch -r a b'],
  },
)

// A folder that is reached with all that is below it ends in /**.
test.each([
  ['ls', 'read .'],
  ['du a b', 'read a, read b'],
  ['cat - a', 'read -, read a'],
  ['cat a-b -- -n', 'read a-b, read -n'],
  ['cat sub', 'read sub'],
  ['head -n 1 a', 'read a'],
  ['head -n1 a', 'read a'],
  ['head --lines=1 a', 'read a'],
  ['head --lines 1 a', 'read a'],
  ['head a -n 1', 'read a, read 1'],
  ['head a -n1', 'read a'],
  ['head a -n', 'read a'],
  ['sha256sum a', 'read a'],
  ['sort -o', ''],
  ['sort -ob a', 'read a, write b'],
  ['sort -ro b a', 'read a, write b'],
  ['sort --output=b a', 'read a, write b'],
  ['uniq a b', 'read a, write b'],
  ['uniq a b -f 1', 'read a, write b, write 1'],
  ['grep a', ''],
  ['grep a sub', 'read sub'],
  ['grep a -m 1', 'read 1'],
  ['grep --color a b', 'read b'],
  ['grep -e a b', 'read b'],
  ['grep -f a b', 'read b, read a'],
  ['grep -r a', 'read ./**'],
  ['grep -r a sub b', 'read sub/**, read b'],
  ['rg a', 'read ./**'],
  ['rg --files sub', 'read sub/**'],
  ['sed 1p a', 'read a'],
  ['sed -e 1p a', 'read a'],
  ['sed -i 1d a', 'write a'],
  ['find a b', 'read a, read b'],
  ['find a ! -name b', 'read a'],
  ["find 'a!' '(b' -ls", 'read a!, read (b'],
  ['cp a b', 'read a, write b'],
  ['cp x/a b sub', 'read x/a, read b, write sub/a, write sub/b'],
  ['cp -r sub b', 'read sub/**, write b'],
  ['mv sub b', 'write sub/**, write sub, write b'],
  ['rm sub', 'write sub'],
  ['rm -r sub', 'write sub/**, write sub'],
  ['rm exit', 'write /away, write exit'],
  ['rmdir exit', 'write /away, write exit'],
  ['mv exit b', 'write /away/**, write exit, write b'],
  ['rm /dev/null', 'write /dev/null'],
  ['tee /dev/null /dev/stdout /dev/stderr', ''],
  ['tee /dev/stdout2 a/dev/stdout', 'write /dev/stdout2, write a/dev/stdout'],
  ['cat /dev/stdout', 'read /dev/stdout'],
  ['cat exit/../a', 'read /a, read a'],
  ['cat ~ ~/a a~', 'read /h, read /h/a, read a~'],
  ['cat .git/[a-z] [a-z]', 'read .git/[a-z]'],
  ['chmod 600 a', 'write a'],
  ['diff -U 1 sub a', 'read sub/**, read a'],
  ['awk -F , 1 a', 'read a'],
  ['base64 a', 'read a'],
  ['git log a HEAD:b HEAD:', 'read ., read a, read HEAD:b, read b, read HEAD:'],
  ['true <a >b 2>>c', 'read a, write b, write c'],
  ['true <>a', 'read a, write a'],
  ['true 2>&1 >&-', ''],
  ['true >1', 'write 1'],
])('%s would: %s', async (line, expected) => {
  const [{ paths }] = (await running(line)).facts
  const shown = paths.map(({ kind, real, below }) => {
    const name = real.replace(/^\/w\/p$/, '.').replace('/w/p/', '')
    return `${kind} ${name}${below ? '/**' : ''}`
  })
  expect([...new Set(shown)].join(', ')).toBe(expected)
})
