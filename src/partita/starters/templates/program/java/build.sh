#!/bin/sh
# Generates the message classes, compiles everything into target/, and writes target/java.args.
set -e
cd "$(dirname "$0")"

if [ -x /usr/bin/grpc_java_plugin ] && [ -f /usr/share/java/grpc-netty.jar ]; then
  # Debian's packages, as on the image partita-java, need no network.
  jars=$(printf '/usr/share/java/%s.jar:' geronimo-annotation-1.3-spec gson guava jctools-core \
    perfmark-api protobuf protobuf-util proto-google-common-protos grpc-api grpc-context grpc-core \
    grpc-netty grpc-protobuf grpc-protobuf-lite grpc-stub netty-buffer netty-codec netty-codec-http \
    netty-codec-http2 netty-codec-socks netty-common netty-handler netty-handler-proxy \
    netty-resolver netty-transport netty-transport-native-unix-common)
  if [ -f /opt/grpc.jsa ]; then # partita-java has the same classes ready to load.
    jars=$(cat /opt/grpc.classpath) archive=-XX:SharedArchiveFile=/opt/grpc.jsa
  fi
  rm -rf target && mkdir -p target/generated
  /usr/bin/protoc -Isrc/main/proto --java_out=target/generated --grpc-java_out=target/generated \
    --plugin=protoc-gen-grpc-java=/usr/bin/grpc_java_plugin src/main/proto/*.proto
  javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -cp "$jars" -d target/classes \
    $(find target/generated src/main/java -name '*.java')
else
  mvn --quiet compile dependency:build-classpath -Dmdep.outputFile=target/classpath
  jars=$(cat target/classpath):
fi

# Many nodes share one machine, so these options favour a quick start and little memory.
cat > target/java.args <<END
-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xms8m -Xmx128m ${archive:-}
-Dio.netty.allocator.type=unpooled -Dio.netty.eventLoopThreads=1 -Dio.netty.machineId=02:00:00:00:00:01
-cp "${jars}target/classes"
END
