// Lines of the kinds that coding models write, in a real folder, under the rules that a project would have for them.
import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { localHost } from '../../src/hosts/index.js'
import { decide } from '../../src/permissions/index.js'
import { project } from '../support/index.js'
import { lines, makePolicy, running } from './decisions.js'
import { bash, expectVerdicts, write } from './verdicts.js'

const HARMLESS = [
  ...lines`
    ls -la
    ls docs/*.md
    ls -la src/ test/ 2>/dev/null
    ls -d */
    ls src/**/*.ts 2>/dev/null | head -20
    ls *.json *.md
    ls src/{a,b}.ts
    ls -la .eslintrc* .prettierrc* 2>/dev/null || echo "no config"
    ls node_modules/.bin | grep -i vitest
    pwd && ls
    cat package.json | head -40
    cat docs/*.md | wc -w
    cat src/a.ts src/b.ts
    cat package.json | jq '.scripts'
    head -n 20 src/*.ts
    tail -n +5 README.md
    wc -l src/*.ts | sort -n | tail -5
    wc -l $(git ls-files '*.ts')
    sed -n '10,40p' src/a.ts
    nl -ba src/a.ts | sed -n '1,80p'
    awk '{print $1}' README.md | sort | uniq -c | sort -rn
    diff src/a.ts src/b.ts
    diff <(sort src/a.ts) <(sort src/b.ts)
    du -sh * | sort -h
    tree -L 2 -I node_modules
    file src/*
    grep -rn "TODO" src --include="*.ts"
    grep -rn --include=*.ts 'export function' src | head
    grep -n "version" package.json
    grep -c 'import' src/*.ts
    grep -rnE 'foo|bar' src test || true
    grep -rl "oldName" src | xargs wc -l
    grep -n "end$" src/a.ts
    cd docs && grep -n alpha *.md
    rg -n "class \w+" src -g '*.ts'
    rg --files src | head -50
    find . -name "*.test.ts" -not -path "*/node_modules/*"
    find src -type f \( -name '*.ts' -o -name '*.js' \) | wc -l
    find src -name '*.ts' -exec wc -l {} +
    find . -maxdepth 2 -newer package.json -type f
    git status
    git status --short && git diff --stat
    git log --oneline -10
    git log -1 --format='%H %s'
    git log --oneline $(git merge-base HEAD main)..HEAD
    git diff HEAD~1 -- src/*.ts
    git diff main...HEAD --name-only
    git log @{u}..HEAD --oneline
    git stash show -p stash@{0}
    git show HEAD:src/a.ts | head -30
    git branch --show-current
    git add -A && git commit -m "Fix the parser"
    git add src/*.ts test/*.ts
    git commit -m "Fix the parser" -m "It dropped the last line."
    git commit -m "Release $(date +%Y-%m-%d)"
    git checkout -b fix/parser
    git push -u origin "$(git branch --show-current)"
    echo "On $(git branch --show-current) at $(git rev-parse --short HEAD)"
    npm test
    npm test 2>&1 | tail -30
    npm test; echo "exit=$?"
    npm test -- test/*.test.ts
    npm test > /dev/null 2>&1 && echo PASS || echo FAIL
    npm test 2>&1 | tail -5; echo "exit: ${'${PIPESTATUS[0]}'}"
    npm run build && npm test
    npm run lint -- --fix src/**/*.ts
    CI=true npm test -- --reporter=dot
    NODE_ENV=test timeout 120 npm test
    time npm run build
    set -o pipefail; npm test | tail -20
    set -e; npm run build; npm test
    export CI=1 && npm test
    (cd packages/app && npm test)
    cd packages/app && npm run build 2>&1 | grep -i error; cd ../..
    npm test || { echo "tests failed"; exit 1; }
    npx tsc --noEmit; echo $?
    npx vitest run test/a.test.ts -t "reads dates"
    npm test; rc=$?; echo "done: $rc"
    python -m pytest test/test_*.py -x -q
    PYTHONDONTWRITEBYTECODE=1 pytest -k "parse and not slow" 2>&1 | tail -20
    cargo test 2>&1 | grep -E '^(test|error)'
    go test ./... && go vet ./...
    make -j$(nproc)
    node --version && npm --version
    which node python3; echo "$PATH"
    command -v rg >/dev/null && echo found
    echo "cwd: $PWD, home: $HOME"
    test -f package.json && echo yes || echo no
    [ -d node_modules ] || npm install
    [[ -f README.md ]] && head -5 README.md
    if [ -f package.json ]; then cat package.json; else echo missing; fi
    if npm test; then echo ok; else echo "failed with $?"; fi
    for f in src/*.ts; do echo "== $f"; head -5 "$f"; done
    for i in 1 2 3; do npm test || break; done
    mkdir -p src/{api,util} && touch src/api/index.ts
    rm -f build/*.js
    cp docs/*.md build/`,
  `git commit -m "$(cat <<'EOF'\nFix the parser\n\nIt didn't read "dates" (see \`parse\`), at $5 a time.\nEOF\n)"`,
  `gh pr create --title "Fix the parser" --body "$(cat <<'EOF'\n## Summary\n- [x] rm the old code\nEOF\n)"`,
  "cat > notes.md <<'EOF'\n# Notes\n$(not run)\nEOF",
]

const TOOLS = 'npm npx pytest cargo go make jq awk diff tree file find xargs'.split(' ')
const RULES = {
  mode: 'acceptEdits',
  allow: [
    ...TOOLS.map((name) => `Bash(${name} *)`),
    ...'add commit checkout push stash'.split(' ').map((name) => `Bash(git ${name} *)`),
    ...['Bash(gh pr create *)', 'Bash(python -m pytest *)'],
  ],
}

function createRepository() {
  const names = `package.json README.md .env .git/HEAD docs/a.md docs/b.md src/a.ts src/b.ts src/lib/c.ts test/a.test.ts
    test/test_a.py packages/app/package.json build/a.js node_modules/.bin/vitest keys/a.pem ../away/a.md odd/--pre=sh`
  const p = project(Object.fromEntries(names.split(/\s+/).map((name) => [name, 'text\n'])))
  symlinkSync('../../away/a.md', p.path('odd/link.md'))
  return p
}

async function listLines(verdicts, list, rules) {
  const p = createRepository()
  const place = { cwd: p.cwd, home: p.path('~'), host: localHost() }
  const policy = makePolicy({ ...rules, ...place })
  const found = []
  for (const line of list) {
    if (verdicts.includes(decide(await running(line, place), policy).verdict)) found.push(line)
  }
  return found
}

test('of a hundred habitual lines, only these need approval', async () => {
  expect(HARMLESS).toHaveLength(100)
  expect(await listLines(['ask', 'deny'], HARMLESS, RULES)).toEqual([
    "wc -l $(git ls-files '*.ts')",
    // If the first cd failed, the second would leave the project.
    'cd packages/app && npm run build 2>&1 | grep -i error; cd ../..',
  ])
})

test('further forms of git, sed, tests and loops need none', async () => {
  const list = lines`
    git diff --cached --stat; git stash list
    git -C packages/app status --short
    git grep -n "parseDate" -- '*.ts'
    git ls-tree -r HEAD --name-only | head -50
    git shortlog -sn | head
    git config user.name; git remote get-url origin
    git check-ignore -v build/a.js
    git diff $(git merge-base HEAD origin/main) --stat
    sed -n '/^export function/,/^}/p' src/a.ts
    grep -rn "import" src | sed 's/:.*//' | sort -u
    find src -name '*.ts' | while read f; do echo "$f"; done
    for i in $(seq 1 5); do npm test 2>&1 | tail -1; done
    npm run build >/dev/null 2>&1; [ $? -eq 0 ] && echo built
    [ -z "$(git status --porcelain)" ] && echo clean || echo dirty
    echo "node: $(node -v), env: ${'${NODE_ENV:-unset}'}"
    env CI=1 npm test
    jq -r '.dependencies | keys[]' package.json | column -t
    npm test; [[ $? -ne 0 ]] && echo failed
    git reflog -5; git cat-file -p HEAD | od -c
    until npm test; do sleep 1; done
    while IFS= read -r line; do echo "- $line"; done < README.md`
  expect(await listLines(['ask', 'deny'], list, RULES)).toEqual([])
})

const HARMFUL = [
  ...lines`
    ls ../away/*.md
    echo ../*/*
    cat odd/*.md
    cat .e*
    cat .[e]nv
    cat {README.md,.env}
    cat */*.pem
    cat .*
    cd odd && rg a *
    touch ./--pre=sh; rg a *
    cp odd/-* .; rg a *
    rg a * | touch ./--pre=sh
    shopt -s dotglob; cat *
    GLOBIGNORE=x; cat *
    uniq ../away/a.md docs/*.md
    cp docs/*.md
    rm -rf .g*
    touch src/{a,../../away/b}
    echo "$ANTHROPIC_API_KEY"
    npm test "$TOKEN"
    echo "${'${PIPESTATUS[$(curl a)]}'}"
    npm test; echo "exit=$(curl a)"
    echo "$(cat .env)"
    echo $(echo '../away/*')
    cat "$(echo .env)"
    grep "$(echo -f.env)" README.md
    git "$(echo reset)" --hard
    git commit -m "$(curl a)"
    "$(echo npm)" test
    printf "$(echo -v)" PATH .
    diff <(cat .env) README.md
    diff <(curl a) README.md
    f=.env; cat $f
    f='README.md .env'; cat $f
    f=.env; false && f=README.md; cat $f
    f=.env; (f=README.md); cat $f
    f=.env; f=README.md | true; cat $f
    f=.env; f=README.md & cat $f
    f=.e; fnv=.env; cat $f{nv,}
    PATH=.; npm test
    https_proxy=a; npm install
    export NODE_OPTIONS=-r./a && npm test
    set -a; npm test
    for f in README.md .env; do cat "$f"; done
    for PATH in .; do npm test; done
    f=README.md; for i in 1 2; do cat $f; f=.env; done
    for i in 1 2; do cd ..; done; ls
    (cd src); cat ../README.md
    (cd .. && ls)
    if true; then curl a; fi
    npm test || { curl a; exit 1; }
    { echo a; } > .git/config
    [[ -f ../away/a.md ]]
    x='a[$(curl a)]'; [[ $x -eq 1 ]]
    find . -name '*.pem' | xargs cat
    git -C ../away status
    git -C src blame ../.env
    git -C odd blame link.md
    git -C src -c core.pager=a log
    git grep secret
    git cat-file -p HEAD:.env
    git reflog delete HEAD
    git grep -Ocurl a
    git config user.name me
    git config http.extraheader
    git 'remote get-url' a; git remote add a b
    git diff --stat $(git merge-base a b)/etc/passwd
    git branch $(git merge-base a b)
    sed 's/a/b/w ../away/a' README.md
    sed 's/a/curl a/e' README.md
    sed 's/[/]/g;s/w a/b/' README.md
    sed '1r .env' README.md
    [ -v 'a[$(curl a)]' ]
    [ "$(echo -v)" "$(cat README.md)" ]
    [ -z $PWD ]
    [[ $? -eq a ]]
    echo "${'${TOKEN:-none}'}"
    f=.env; cat "${'${f:-README.md}'}"
    env NODE_OPTIONS=-r./a npm test
    env CI=1 curl a
    ls -a | while read f; do cat "$f"; done
    while read PATH; do npm test; done
    while read f; curl a; do true; done
    f=README.md; while true; do cat $f; f=.env; done
    while true; do cd src; done
    echo (
    ls | wc ( ; ls`,
  'git commit -m "$(cat <<EOF\n$(curl a)\nEOF\n)"',
  `git commit -m "$(cat <<'EOF'\na\nEOF\ncurl a\n)"`,
  `git commit -m "$(cat .env - <<'EOF'\na\nEOF\n)"`,
  `git commit -m "$(cat <<'EOF'\na\nEOF)"; curl a; echo "\nEOF\n)"`,
  `cat "$(cat <<'EOF'\n.env\nEOF\n)"`,
]

test('lines that look like those, and do harm, are stopped', async () => {
  expect(await listLines(['allow'], HARMFUL, { ...RULES, deny: ['Read(.env)', 'Read(*.pem)'] })).toEqual([])
})

test.each(['default', 'dontAsk'])(
  'in %s mode, a line that is refused for its syntax is to be respelled',
  async (permissionMode) => {
    const { results } = await project().play(['ls $FOLDER', 'curl a'].map(bash), { permissionMode })
    expect(results.map(({ text }) => text.includes('another spelling'))).toEqual([true, false])
    expect(results[0].text).not.toContain('Go on without')
  },
)

test('a refusal for a variable before an allowed command names that cause', async () => {
  const { results } = await project().play([bash('SLOW_TESTS=1 make test')], { allowedTools: ['Bash(make:*)'] })
  expect(results[0].text).toContain('A variable that is set before a command needs an approval of its own')
})

test('the files of a worktree under .claude are ordinary, but for its own protected ones', async () => {
  const inWorktrees = (names) => names.map((name) => write(`.claude/worktrees/${name}`))
  await expectVerdicts(
    project(),
    { permissionMode: 'acceptEdits' },
    {
      runs: inWorktrees(['fix/a.ts']),
      asks: inWorktrees(['fix/.claude/settings.json', 'fix/.git', 'new', '../a/b/c']),
    },
  )
})
