#!/bin/sh
# The go command of partita-go, which builds an ordinary module with no network.
# It gives Go a copy of go.mod in which the modules of /opt/go/modules are those of this image.
set -e
go=/usr/bin/go
scratch=/tmp/go-$(id -u)
mkdir -p "$scratch"

# The image's own cache may be read-only, so each user gets one that links to its entries.
if [ -z "${GOCACHE:-}" ]; then
  export GOCACHE="$scratch/cache"
  [ -d "$GOCACHE" ] || cp -rs /opt/go/cache "$GOCACHE"
fi
[ -w "${HOME:-/nowhere}" ] || export HOME="$scratch"

root=$PWD
while [ ! -f "$root/go.mod" ] && [ "$root" != / ]; do root=$(dirname "$root"); done

case "$*" in
  "install "*protoc-gen-go*@*) exit 0 ;; # Both plugins are here already.
  "install "*@* | "run "*@* | "mod edit"*) exec $go "$@" ;;
  "mod download"* | "mod tidy"* | "mod verify"* | "get "*) exit 0 ;; # A build fetches what it lacks.
esac
if [ ! -f "$root/go.mod" ] || [ -f "$root/vendor/modules.txt" ]; then exec $go "$@"; fi

copy=$(mktemp -d -p "$scratch")/go.mod
cp "$root/go.mod" "$copy"
[ ! -f "$root/go.sum" ] || cp "$root/go.sum" "${copy%.mod}.sum"
chmod -R u+w "${copy%/go.mod}"
edits=-toolchain=none
for module in $(cat /opt/go/modules); do
  edits="$edits -require=$module@v0.0.0 -replace=$module=/usr/share/gocode/src/$module"
done
# `go mod tidy` writes the newest version that any dependency names, which the code seldom needs.
own=$(head -n 1 /usr/lib/go/VERSION | cut -c 3-)
asked=$(sed -n 's/^go  *\([0-9.]*\).*/\1/p' "$copy")
if [ "$(printf '%s\n' "$own" "$asked" | sort -V | tail -n 1)" != "$own" ]; then
  edits="$edits -go=$own"
fi
(cd / && $go mod edit $edits "$copy")
GOFLAGS="${GOFLAGS:-} -mod=mod -modfile=$copy -buildvcs=false" exec $go "$@"
