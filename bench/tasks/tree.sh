# Sourced by each set's fixture.sh: enters the folder in $1, and defines the functions that build a tree.
set -euo pipefail
mkdir -p -- "${1:?usage: fixture.sh DIR}"; cd -- "$1"
if [ -n "$(ls -A)" ]; then echo "$1 is not empty" >&2; exit 1; fi
unset "${!GIT_@}"; umask 022
export LC_ALL=C.UTF-8 TZ=UTC GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
w() { local f=./$1; shift; mkdir -p "${f%/*}"; printf '%s\n' "$@" >"$f"; }  # w FILE LINE...
bin() { w "$1" "$2"; truncate -s "$2" "./$1"; }                            # bin FILE BYTES
rows() {                                                                   # rows FILE SEED COUNT AWK
  mkdir -p "$(dirname "$1")"
  awk -v z="$2" -v count="$3" 'function R(n) { z = z * 16807 % 2147483647; return int(z / 7) % n }
    function P(l,  a, n) { n = split(l, a, "|"); return a[1 + R(n)] }
    BEGIN { for (i = 1; i <= count; i++) { '"$4"' } }' >"$1"
}
repo() { git init -q --template= -b main; git config user.name Me; git config user.email me@example.com; git config core.logAllRefUpdates false; w .git/info/exclude "$@"; }
ci() { git add -A; GIT_AUTHOR_DATE=$1T10:00:00Z GIT_COMMITTER_DATE=$1T10:00:00Z git commit -q --author "$2 <${2// /}@example.com>" -m "$3"; }
pack() {                                                                   # pack ARCHIVE DIR: archives DIR, then removes it
  mkdir -p "$(dirname "$1")"; find "$2" -exec touch -d 2024-01-01T10:00 {} +
  case $1 in
    *.zip) find "$2" -type f | sort | zip -qX "$1" -@ ;;
    *) tar --sort=name --owner=0 --group=0 --numeric-owner -cf - "$2" | case $1 in *gz) gzip -n ;; *xz) xz -1 ;; *) cat ;; esac >"$1" ;;
  esac; rm -r "$2"
}
day() { touch -h -d "$1T10:00" -- "${@:2}"; }
settle() { find . -exec touch -h -d "$1T10:00" {} +; }
