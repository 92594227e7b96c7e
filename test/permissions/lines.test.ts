// How rules and modes meet the syntax of a command line.
import { expect, test } from 'vitest'
import { decide } from '../../src/permissions/index.js'
import { lines, makePolicy, running, testVerdicts } from './decisions.js'

testVerdicts(
  'an allow rule reaches past harmless variables and wrappers only',
  {
    allow: ['Bash(make test)', 'Bash(npm*)', 'Bash(A=1 run:*)', 'Bash(sudo id)', 'Bash(say "a  b")', 'Bash( go  vet )'],
  },
  {
    allow: lines`
      CI=1 LC_ALL=C.UTF-8 TZ= make test
      RUST_LOG=info PYTHONUNBUFFERED=1 GOOS=linux make test
      timeout 10 make test
      timeout 1.25m make test
      nice make test
      nice -n 10 make test
      time make test
      ! make 'test'
      make $'test'
      npmx a=b
      A=1 run
      A='1' run x
      sudo id
      say "a  b"
      say "a  b" && go vet`,
    ask: lines`
      CI=1 PATH=x make test
      XCI=1 make test
      CI=a/b make test
      CI+=1 make test
      CI[0]=1 make test
      PATH=x ls
      timeout x5 make test
      timeout 5x make test
      timeout -s 9 make test
      other 5 make test
      nice -n x1 make test
      nice -n 1x make test
      nice a 1 make test
      nice CI=1 make test
      make test more
      make $'t\x65st'
      npm_x=1 other
      npm_x+=1 other
      A=1 runs
      A+=1 run
      say "a b"
      /bin/ls`,
  },
)

testVerdicts(
  'a rule that spells out a whole line approves what cannot be understood',
  { allow: ['Bash(echo $A)', String.raw`Bash(ls \*)`, 'Bash(cat $A:*)'], deny: ['Bash(echo a)', 'Bash(a | b)'] },
  { allow: ['echo $A', ' echo $A\n', 'ls *'], ask: ['echo $B', 'ls $A*', 'cat $A', 'cat $A:*'], deny: ['a | b'] },
)

const WRAPPED = lines`
  builtin rm a
  command -p rm a
  nohup rm a
  setsid rm a
  busybox rm a
  env -C sub - AB=1 rm a
  exec -a name rm a
  nice --adjustment 1 rm a
  stdbuf -o 0 rm a
  /usr/bin/time -f %e rm a
  timeout -s 9 5 rm a
  sudo -u root rm a
  sudo -v -V -S rm a
  doas -u root rm a
  xargs -I x rm x
  find . -exec true \; -execdir rm a \;
  find . -exec true {} + -ok rm a \;
  sh -c 'rm a'
  /bin/bash -o errexit -c 'rm a'
  bash +e -c 'rm a'
  bash +o posix -c 'rm a'
  bash -oe pipefail -c 'rm a'
  bash --rcfile a --init-file b --norc -c -e - 'rm a'
  zsh -c 'rm a' name
  eval rm a
  eval -- rm a
  trap 'rm a' EXIT
  trap -- 'rm a' EXIT
  A=1 "r"m a
  git -C sub -c a=b --no-pager push
  /usr/bin/git "push" origin`

testVerdicts(
  'a deny rule finds its command behind every wrapper, and asks where the command could be it',
  { mode: 'bypassPermissions', deny: ['Bash(rm *)', 'Bash(git push:*)', 'Bash(npm run deploy)', 'Bash(./ship a)'] },
  {
    deny: [...WRAPPED, `${'env '.repeat(8)}rm a`, 'A=1 "./ship" a', 'A=1 /bin/npm run deploy'],
    ask: [
      ...lines`
        env -S 'rm a'
        env --split-string='rm a'
        r* a
        env A=rm
        sh rm
        bash --norc -e rm
        sh -c true '; rm a'
        ssh -c 'rm a'
        shx -c 'rm a'
        trap true '; rm a'
        xargs git
        git -C sub $A
        git pu$A
        npm run dep$A
        find . -exec {} \;
        true >&a
        a[1+$(b)]=1
        a[$(b)]=1`,
      `${'env '.repeat(9)}rm a`,
      'r\\\nm2 a',
      'cat <<E\ntext',
      'cat <<"a b"\ntext\na b',
      'true;'.repeat(2000),
      `${'{ '.repeat(60)}true${'; }'.repeat(60)}`,
      `echo ${'$(true)'.repeat(400)}`,
    ],
    allow: [
      ...lines`
        command -v rm
        command -V rm
        env
        timeout 5
        env git
        echo rm a
        git lo$A
        git pul$A
        git p*
        npm test $A
        npm run build$A
        find . -name rm
        find . -exec echo a+ +a -exec rm a \;
        find a-exec rm a
        find . -exec true \; rm a
        sh -c
        echo $(true) "$A"`,
      'true;'.repeat(500),
      `echo ${'x'.repeat(99_995)}`,
      "cat <<'END'\nrm a\nEND",
      'cat <<END\nrm a\nEND',
    ],
  },
)

testVerdicts(
  'under path rules, a line asks if it could reach a file that it does not name',
  { mode: 'bypassPermissions', deny: ['Read(/w/p/none)', 'Read(sub/key)'], ask: ['Edit(lock)'] },
  {
    ask: [
      ...lines`
        cat $A
        cat ~root/a
        cat ab=~
        cd -P; cat a
        touch [a-z]
        cp $A b
        cat loop
        cat /proc/self/cwd/a
        cat /dev/fd/3
        cd - && cat a
        cd $A; cd sub; cat a
        pushd sub; cat a
        cd a b; cat a
        A=1 cd sub; cat a
        cd a; cd b; cd c; cd d; cd e; cat f
        grep -r a sub
        echo >lock`,
      `cat ${'a '.repeat(1001)}`,
    ],
    allow: [
      ...lines`
        ls $A
        wc -l *
        git log $A
        cat lock
        cat /a/proc/self /proc/selfish
        cd - && cat /a
        cd $A; cd /w && cat a
        cd a; cd b; cd c; cd d; cat f
        cdx; xcd; cat a
        rm -r sub`,
      `cat ${'a '.repeat(1000)}`,
    ],
    deny: lines`
      cd sub; cat key
      cd sub || true && cat key
      true || cd sub; cat key
      cd sub && true; cat key
      cd sub && true; cat sub/key
      cd / && cat w/p/sub/key
      cd exit/.. && cat w/p/sub/key
      cd exit/.. && cat sub/key`,
  },
)

testVerdicts(
  'an unnamed file matters only for the kind of access that is restricted',
  { mode: 'bypassPermissions', blockWritesOutside: true },
  { allow: ['cat $A', 'cp a* b'], ask: ['touch $A', 'cp $A sub'], deny: ['touch /away/a'] },
)

testVerdicts(
  'approving a command approves its operands in the project, and not its redirects',
  { allow: ['Bash(touch *)', 'Bash(rm *)', 'Edit(//away/open)'], deny: ['Edit(sub/keep)'] },
  {
    allow: ['touch a', 'touch a >/away/open', 'touch /away/open', 'rm -r sub', 'touch a && ls'],
    ask: ['touch /away/a', 'touch a >b', 'touch a && mkdir b', 'rm -r /w', 'rm -r .', 'rm -r ~'],
  },
)

testVerdicts(
  'acceptEdits does not remove a folder that holds a restricted file',
  { mode: 'acceptEdits', deny: ['Edit(sub/keep)'] },
  { allow: ['rm sub/a', 'rm -r other'], ask: ['rm -r sub', 'rm -r sub a'] },
)

testVerdicts(
  'git works in a project that is part of a larger repository',
  { cwd: '/w/p/sub' },
  { allow: [running('git diff', { cwd: '/w/p/sub' })], ask: [running('ls ..', { cwd: '/w/p/sub' })] },
)

testVerdicts(
  'git asks before it shows a larger repository, when reading outside is blocked',
  { cwd: '/w/p/sub', blockReadsOutside: true },
  { allow: [running('git status', { cwd: '/w/p/sub' })], ask: [running('git diff', { cwd: '/w/p/sub' })] },
)

test.each([
  ['ls [a-z]', 'has a file name pattern'],
  ['ls {a..c}', 'has a word that the shell expands'],
  ['ls $A', 'uses a variable'],
  ['ls $(a)', 'has a command substitution'],
  ['ls "$(a)"', 'gives ls a word that is not known'],
  ['case a in b) c; esac', 'has shell syntax beyond plain commands'],
  ['ls "', 'cannot be parsed'],
  ['ls \r', 'has a control character'],
  ['echo ~root', 'has a word that the shell expands'],
  ['A=~ ls', 'has a word that the shell expands'],
  ['AB=1', 'sets a variable'],
  ["read a 'b[0]'", 'has an array subscript'],
  ["printf -v 'b[0]' x", 'has an array subscript'],
  ['eval ls', 'runs a text as shell code'],
  ['ls 1<a', 'has a redirect that cannot be followed'],
  ['ls 1<>a', 'has a redirect that cannot be followed'],
  ['ls <&1', 'has a redirect that cannot be followed'],
  ['ls >&3', 'has a redirect that cannot be followed'],
  ['ls >&12', 'has a redirect that cannot be followed'],
  ['ls >$?', 'has a redirect that cannot be followed'],
  ['echo (', 'cannot be parsed'],
  ['a "$(cat <<\'E\'\n1) "b"\nE\n)"', 'could end its substitution'],
  ['ls >&a1', 'redirects to a file with >&'],
  ['ls >&1a', 'redirects to a file with >&'],
  ['ls loop', 'has a path that cannot be followed'],
  ['mkdir a/../b', 'has a roundabout path'],
  ['ls; rm a; cat sub/../b', 'could replace a link that one of its paths goes through'],
  ['git status; popd; git push', 'runs git in a folder that is not known'],
  ['touch a refs/a; git status', 'could make the repository that git then uses'],
  ['mkdir Objects; git status', 'could make the repository that git then uses'],
])('%j asks because it %s', async (line, doubt) => {
  const policy = makePolicy({ mode: 'acceptEdits', allow: ['Bash(*a*)', 'Bash(ls *)'] })
  expect(decide(await running(line), policy)).toMatchObject({ verdict: 'ask', message: expect.stringContaining(doubt) })
})

testVerdicts(
  'lines that only resemble those run unasked',
  { mode: 'acceptEdits', allow: ['Bash(read *)'] },
  {
    allow: lines`
      read a
      echo 'b[0]'
      printf '[%s]' a
      cat 0<a 2>&1 >&2 2>&-
      cat <<<a
      >a
      mkdir ./../../w/p/a
      touch a..b ..a a..
      cat sub/../a; cat b
      rm a; cat b
      rm ../p/a; echo
      mkdir refs
      cat refs; git status
      touch refsx; git status`,
  },
)

test('trouble with the host is an error, and never a verdict', async () => {
  await expect(running('cat offline')).rejects.toThrow('offline')
})

testVerdicts(
  'a rule for a wrapper approves what it starts, and words are compared one by one',
  { allow: ['Bash(sudo make)', "Bash(say 'a b')", String.raw`Bash(say 'it'\\''s')`] },
  { allow: ['sudo make; ls', 'say "a b"', `say "it's"`], ask: ['make', 'say "a c"', 'say a b', 'say its'] },
)

testVerdicts(
  'a cd is a read of where it leads',
  { mode: 'plan' },
  { allow: ['cd sub'], ask: ['cd', 'cd exit', 'cd /away'] },
)

testVerdicts(
  'rules about other things raise no question about a line',
  { mode: 'bypassPermissions', deny: ['Edit(sub/a)', 'Read', 'Skill(a)', 'WebFetch'] },
  { allow: ['cat $A', 'rg a sub', 'make $A'] },
)

testVerdicts(
  'what is partly unknown counts as unknown',
  { mode: 'bypassPermissions', deny: ['Edit(sub/key)', 'Read(sub/key)', 'Bash(git push:*)', 'Bash(make -B all)'] },
  {
    ask: lines`
      cat "a$A"
      git p*$A
      git ~root
      cd -; cd sub && cat a
      cd -; true && cat a
      cd - || cd /w; cat a
      cp a $A /w/p/sub`,
    deny: ['sudo make -B all', 'sudo git -C sub push', 'cat /w/p/sub/key'],
    allow: ['make -C x -B all', 'git log -- push', 'sudo -u'],
  },
)

testVerdicts(
  'a link may not be replaced under any path that climbs',
  { mode: 'acceptEdits' },
  { ask: ['rm a >b; cat c sub/../d', 'cd sub/..; rm a; cat b'] },
)

testVerdicts(
  'git outside any repository, or in one, is judged by where its files are',
  { directories: ['/away'], deny: ['Read(//w/other)'] },
  { allow: ['git diff', 'cd /away && git diff'], ask: ['git remote -l a', 'cd /h && git diff'] },
)

testVerdicts(
  'a Bash rule is read without the space around it, and with its escapes',
  { allow: ['Bash( echo $A )', String.raw`Bash(echo $\(a\))`] },
  { allow: ['echo $A', 'echo $(a)'] },
)
