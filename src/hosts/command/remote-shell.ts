// The remote end is a POSIX shell that reads our requests as its script. These functions are sent to it first.
import { END_TREES } from '../end-trees.js'

/** A mark is a message among the output: the connection's secret word, a text, and a NUL. */
const MARKS = String.raw`
say() { printf '\001%s%s\000' "$ak_word" "$1"; }
fail() { printf '%s' "$1" >&2; exit 1; }
`

const FILES = String.raw`
if stat -c %s / >/dev/null 2>&1; then
  case $(stat -c %.6Y /) in *[.,]??????) ak_time=%.6Y ;; *) ak_time=%Y ;; esac
  facts() { stat -L -c "%s $ak_time %h" "$1"; }
else
  facts() { stat -L -f '%z %Fm %l' "$1"; }
fi
kind() { if [ -f "$1" ]; then printf file; elif [ -d "$1" ]; then printf folder; else printf other; fi; }
regular() {
  [ -f "$1" ] && return
  [ -d "$1" ] && fail 'Is a directory'
  [ -e "$1" ] && fail 'Not a regular file'
  fail 'No such file or directory'
}
op_stat() { [ -e "$1" ] || return 0; kind "$1"; printf ' '; facts "$1"; }
op_resolve() { [ ! -e "$1" ] || readlink -f "$1"; }
op_link() { [ ! -h "$1" ] || readlink "$1"; }
op_read() {
  regular "$1"
  [ -r "$1" ] || fail 'Permission denied'
  if [ "$3" = 0 ]; then :; elif [ "$2" = 1 ]; then head -c "$3" "$1"; else tail -c "+$2" "$1" | head -c "$3"; fi
}
op_list() {
  [ -d "$1" ] || return 0
  cd "$1" && [ -r . ] || fail 'Permission denied'
  for ak_name in * .[!.]* ..?*; do
    if [ -e "$ak_name" ] || [ -h "$ak_name" ]; then kind "$ak_name"; printf ' %s\000' "$ak_name"; fi
  done
}
op_begin() {
  if [ -e "$1" ]; then regular "$1"; [ -w "$1" ] || fail 'Permission denied'; else mkdir -p "$2"; fi
}
in_place() { [ -e "$1" ] && { [ ! -O "$1" ] || [ "$(facts "$1" | cut -d ' ' -f 3)" != 1 ]; }; }
op_draft() { if [ -e "$1" ]; then cp -p "$1" "$2" || return; fi; true >"$2"; }
op_commit() {
  if in_place "$1" || ! mv -f "$2" "$1"; then cat "$2" >"$1" && rm -f "$2"; fi
}
`

/**
 * A program gets a session of its own, and pipes of its own whose end shows that all who held them have gone. It runs
 * in the background so that the shell can see its input end, which is the one order to kill.
 */
const PROGRAMS = `
ak_setsid=$(command -v setsid)
ak_signals=--default-signal=INT,QUIT
env $ak_signals true 2>/dev/null || ak_signals=
can_run() ( cd "$1" && PATH=\${3:-$PATH} && command -v "$2" ) >/dev/null 2>&1
run() {
  cd "$1" || exit
  ak_input=$2
  shift 2
  { {
    [ -n "$ak_setsid" ] || set -m
    env $ak_signals "$@" <"$ak_input" 2>&5 3>&- 5>&- &
    say "started $!"
    wait $!
    ak_code=$?
    if kill -s 0 -- "-$!"; then say "exited $ak_code lingering"; else say "exited $ak_code"; fi
  } 5>&1 >&3 2>/dev/null | cat >&2 3>&-; } 3>&1 | cat
  say drained
  say drained >&2
}
ak_tree=
trap '[ -z "$ak_tree" ] || end_trees $ak_tree' EXIT
trap exit HUP INT PIPE TERM
`

export function setupScript(word: string, treeMark: string): string {
  return `ak_word=${word} ak_mark=${treeMark}\n${MARKS}${FILES}${END_TREES}${PROGRAMS}say ready; say ready >&2\n`
}

/** Wraps a script as a request. The reply is its output, and then a mark with its exit status and stderr. */
export function request(script: string): string {
  return `{ ak_fault=$({ export LC_ALL=C; ${script}\n} 2>&1 >&3 </dev/null); } 3>&1; say "$? $ak_fault"\n`
}

/** Few enough that a `printf` which is not built in can take them as one argument. */
const BYTES_PER_PRINT = 30_000
/** What is not printable ASCII, or means something to the shell or to `printf`. */
const SPECIAL = /[^\n -~]|['%\\-]/g

/** A command that prints exactly these bytes, itself in plain ASCII. */
export function printCommand(bytes: Uint8Array): string {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
  const prints = ['true']
  for (let start = 0; start < text.length; start += BYTES_PER_PRINT) {
    const format = text.slice(start, start + BYTES_PER_PRINT).replace(SPECIAL, inOctal)
    prints.push(`printf '${format}'`)
  }
  return `{ ${prints.join(' && ')}; }`
}

function inOctal(character: string): string {
  return `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`
}
