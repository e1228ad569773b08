#!/bin/sh
# Generates pb/ from the .proto files, and builds bin/server.
set -e
cd "$(dirname "$0")"
PATH=$PATH:$(go env GOPATH)/bin

rm -f pb/*/*.pb.go
options="module=lab"
protoc -Iproto --go_out=. --go_opt="$options" --go-grpc_out=. --go-grpc_opt="$options" proto/*.proto

debian=/usr/share/gocode
if [ ! -d $debian/src/google.golang.org/grpc ]; then
  go mod tidy
elif ! go mod tidy 2>/dev/null; then
  echo "No modules can be fetched: building with Debian's packages and $(go env GOVERSION)."
  if [ -f $debian/src/github.com/golang/protobuf/proto/table_unmarshal.go ]; then
    echo "error: install golang-github-golang-protobuf-1-5-dev. With 1.3, every call panics." >&2
    exit 1
  fi
  export GO111MODULE=off GOPATH="$(mktemp -d):$debian"
  trap 'rm -rf "${GOPATH%%:*}"' EXIT
  mkdir "${GOPATH%%:*}/src" && ln -s "$PWD" "${GOPATH%%:*}/src/lab"
fi
go build -o bin/server .
