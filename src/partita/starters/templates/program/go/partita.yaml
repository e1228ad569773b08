image: partita-go # for containers
build: sh build.sh
command: bin/server
