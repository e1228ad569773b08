image: partita-java # for containers
build: sh build.sh
command: java @target/java.args Main
