import { shellQuote } from '../system/text.ts';

const LOOP = /^for item in ((?:[^\n();&|<>`$'"#\\]|\\.)+); do\n([\s\S]*)\ndone$/;

// It is all bash, so that a batch can be sent to the background like any other command. Each item's output is held
// until the item ends, which leaves the line free for the bar.
const RUNNER = `
held=$(mktemp -d) || exit; trap 'rm -rf "$held"' EXIT
total=\${#items[@]}; good=(); bad=(); bar='####################'
for item in "\${items[@]}"; do
  count=$((\${#good[@]} + \${#bad[@]}))
  [ "$draw" ] && printf '\\r[%-20s] %d/%d %.40s\\e[K' "\${bar:0:count * 20 / total}" $count $total "$item" >&2
  TILLER_ITEM=$item "$BASH" --norc -c "$body" bash </dev/null >"$held/out" 2>"$held/err"; status=$?
  [ "$draw" ] && printf '\\r\\e[K' >&2
  [ -s "$held/out" ] && cat "$held/out"
  [ -s "$held/err" ] && cat "$held/err" >&2
  if [ $status = 0 ]; then good+=("$item"); else bad+=("$item: exit status $status. $(tail -n 1 "$held/err")"); fi
done
{
  [ $total = 0 ] && echo 'No file matches.' && exit 1
  printf '%d of %d succeeded' \${#good[@]} $total
  [ \${#good[@]} = 0 ] || { printf ':'; printf ' %s' "\${good[@]:0:8}"; }
  [ \${#good[@]} -le 8 ] || printf ' …'
  echo
  [ \${#bad[@]} = 0 ] || { echo "\${#bad[@]} failed:"; printf '  %s\\n' "\${bad[@]}"; exit 1; }
} >&2`;

/**
 * A reviewed `for item in GLOB` loop, as a script that runs its body once an item, goes on after a failure and ends
 * with a summary. The body keeps its place in a loop, so bash reads it just as the review did.
 */
export function batchScript(loop: string, drawBar: boolean): string {
  const [, glob, body] = LOOP.exec(loop) ?? [];
  if (!glob) return loop;
  const once = shellQuote(`for item in "$TILLER_ITEM"; do\n${body}\ndone`);
  return `shopt -s nullglob; items=(${glob}); body=${once}; draw=${drawBar ? 'yes' : ''}${RUNNER}`;
}
