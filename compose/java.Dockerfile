# `FROM partita-java`: a JDK, protoc with its plugin, and grpc-java on the class path.
# Classes in /opt/classes are on it too.
ARG BASE
FROM ${BASE}
LABEL partita.image=1
ENV JAVA_HOME=/opt/jdk PATH=/opt/jdk/bin:${PATH} CLASSPATH=/opt/grpc/*:/opt/classes:.
# No package script may have run, so this relies on none of their links.
RUN set -e; mkdir -p /opt/grpc /opt/classes; \
    ln -s "$(readlink -f /usr/lib/jvm/default-java)" /opt/jdk; \
    for jar in geronimo-annotation-1.3-spec gson guava jctools-core perfmark-api protobuf \
        protobuf-util proto-google-common-protos \
        grpc-api grpc-context grpc-core grpc-netty grpc-protobuf grpc-protobuf-lite grpc-stub \
        netty-buffer netty-codec netty-codec-http netty-codec-http2 netty-codec-socks \
        netty-common netty-handler netty-handler-proxy netty-resolver netty-transport \
        netty-transport-native-unix-common; \
    do cp -L "/usr/share/java/$jar.jar" /opt/grpc/; done; \
    javac -version
# An archive of gRPC's classes halves a node's start. To use it, give -XX:SharedArchiveFile=/opt/grpc.jsa
# and a class path that begins with /opt/grpc.classpath.
COPY Warm.java /tmp/warm/
RUN set -e; cd /tmp/warm; printf '%s:' /opt/grpc/*.jar > /opt/grpc.classpath; javac Warm.java; \
    java -XX:DumpLoadedClassList=classes -cp "$(cat /opt/grpc.classpath)." Warm; \
    java -Xshare:dump -XX:SharedClassListFile=classes -XX:SharedArchiveFile=/opt/grpc.jsa \
        -cp "$(sed 's/:$//' /opt/grpc.classpath)" > /dev/null; \
    cd /; rm -rf /tmp/*
