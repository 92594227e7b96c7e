import { TREE_VARIABLE } from '../end-trees.js'

/** The fields of a request, each ended by a NUL, are the folder, the tree's mark and the script. */
const RUN_REQUEST = `
  set +m;
  IFS= read -r -d '' _ak_cwd && IFS= read -r -d '' _ak_tree && IFS= read -r -d '' _ak_script || exit;
  kill -0 $_ak_relay && cd -- "$_ak_cwd" || exit;
  export ${TREE_VARIABLE}=$_ak_tree;
  unset OLDPWD _ak_cwd _ak_tree _ak_relay _ak_call _ak_end;
  SECONDS=0;
  printf '\\1%s began 0\\n' "$1" >&117;
  shift $#;
  exec </dev/null >&118 2>&1;
  eval "unset _ak_script; $_ak_script"`

/**
 * The program of a kept shell, for bash 3.2 and later. Its arguments are a random word and the size of the set-up
 * script, which comes first on its input. It is one line, so that bash numbers a command's lines from 1.
 *
 * It forks each subshell before the request for it has come, in a process group of its own. The subshell writes to a
 * real pipe, which unlike Node's sockets can be opened as /dev/stdout. `cat` relays that pipe, and adds the word when
 * the last process has closed it. Descriptor 118 keeps the pipe open for a daemon that redirects its output.
 * In the C locale `cat` starts without reading locale files.
 * Events go to stderr. After each call the shell waits for a line, and leaves if its input ends instead.
 */
export const KEPT_SHELL_SCRIPT = `
  set +eu; exec 117>&2 2>/dev/null;
  { : </dev/fd/5; } 5<<<probe || exit;
  [ "$2" = 0 ] || eval "$(PATH=/usr/bin:/bin:$PATH; head -c "$2")" >/dev/null;
  printf -v _ak_end '\\1%s' "$1";
  while :; do
    exec 118> >(trap '' TERM; PATH=/usr/bin:/bin:$PATH; export LC_ALL=C; exec cat - /dev/fd/5 5<<<"$_ak_end" 117>&-);
    _ak_relay=$!;
    set -m; (${RUN_REQUEST}) & _ak_call=$!; set +m;
    exec 118>&-;
    printf '\\1%s ready %s\\n' "$1" $_ak_call >&117;
    wait $_ak_call;
    printf '\\1%s exited %s\\n' "$1" $? >&117;
    read -r || break;
  done;
  PATH=/usr/bin:/bin:$PATH;
  for _ in {1..10}; do kill -0 $_ak_relay && sleep 0.002 || break; done`.replace(/\n */g, ' ')
