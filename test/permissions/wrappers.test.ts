// A deny rule holds for a command that another program is given to run.
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { lines, testVerdicts } from './decisions.js'
import { bash } from './verdicts.js'

testVerdicts(
  'a denied command is refused behind a known wrapper, and asks wherever else it might run',
  { mode: 'bypassPermissions', deny: ['Bash(rm *)', 'Bash(git push:*)', 'Bash(npm run deploy)', 'Bash(pip *)'] },
  {
    deny: [
      ...lines`
        flock lock rm a
        flock -n -w 5 lock rm a
        flock lock -c 'rm a'
        ionice -c3 rm a
        ionice -c 2 -n 7 rm a
        taskset 1 rm a
        taskset -c 0,1 rm a
        chrt -i 0 rm a
        chrt --batch rm a
        flock lock ionice -c3 taskset 1 git -C sub push
        bash <<<'rm a'
        ash -c 'rm a'`,
      "bash <<'E'\nrm a\nE",
      'env sh -s x <<E\ntrue; rm a\nE',
      'source /dev/stdin <<E\nrm a\nE',
    ],
    ask: [
      ...lines`
        echo cm0gYQ== | base64 -d | sh
        cat script | sudo bash -
        cat script | sudo -s
        cat script | never-seen bash
        bash < script
        bash /dev/stdin
        bash <(cat script)
        . <(cat script)
        cat script | at now
        flock lock $A
        cat list | xargs -I % % a
        sh -c "echo $A"
        never-seen rm a
        never-seen --fast -n 3 -- /bin/rm a
        never-seen 'cd sub && rm a'
        never-seen --exec='rm a'
        never-seen -c'rm a'
        never-seen "r''m a"
        never-seen git -C sub -c a=b push
        never-seen npm run deploy ::: a
        never-seen $(echo rm) a
        A=rm; never-seen $A a
        sudo --never-seen value rm a
        ./script.sh rm a
        bash script.sh rm a
        strace -f rm a
        watch 'rm a'
        su -c 'rm a'
        ssh host rm a
        echo 'rm a' | tr a b | never-seen
        never-seen <<<'rm a'
        npx rm a
        npm exec -- rm a
        pnpm exec rm a
        uv run rm a
        docker exec box rm a
        python -m pip install a
        python -c 'import os; os.system("rm a")'
        node -e 'spawn("git", ["push"])'
        awk 'BEGIN { system("rm a") }'
        sed '1e rm a' file
        rg --pre rm a
        git rebase -x 'rm a' main
        git bisect run rm a
        git submodule foreach git push
        git -c alias.x='!rm a' x
        GIT_EDITOR='rm a' git commit
        alias x='rm a'`,
      'python3 <<E\nos.system("rm a")\nE',
      '{ never-seen; } <<E\nrm a\nE',
    ],
    allow: [
      ...lines`
        git commit -m "rm old code"
        git commit -am 'Do not git push; rm a'
        git rm a
        git remote rm origin
        git log --grep rm | less
        git stash push
        grep rm file
        grep -Z rm file | never-seen
        rg 'rm -rf' src
        sed -i 's/rm a/rm b/' file
        xargs -0 grep rm
        flock lock git commit -m 'rm a'
        echo rm a | tee notes
        echo rm a; never-seen
        man rm
        which rm bash
        npm rm left-pad
        pnpm rm left-pad
        docker rm box
        docker run --rm image
        aws s3 rm s3://a/b
        gh pr create --title 'rm old code' --body 'git push it'
        never-seen --message 'rm a'
        never-seen rmdir form tests/rm
        never-seen npm run deployment
        bash --version
        bash script.sh
        cat a | bash script.sh`,
      "git commit -F - <<'E'\nrm old code\nE",
      "cat > clean.sh <<'E'\nrm a\nE",
    ],
  },
)

test('with nobody to ask, bypassPermissions runs no command that might hold a denied one', async () => {
  const p = project({ 'run.sh': '"$@"\n' })
  const commands = ['sh run.sh touch a', 'echo touch a | bash', 'sh run.sh mkdir b']
  const { failed, results } = await p.play(commands.map(bash), {
    permissionMode: 'bypassPermissions',
    disallowedTools: ['Bash(touch *)'],
  })
  expect([failed, p.exists('a'), p.exists('b')]).toEqual([[true, true, false], false, true])
  expect(results[0].text).toContain('Bash(touch *)')
})
