# As much as possible of what real Compose files have. BASE and NET come from the environment.
version: "3.8"

x-node: &node
  restart: always
  volumes:
    - ./conf:/conf:ro
    - ./data:/bound
    - ./missing:/missing
    - state:/volume
    - outside:/shared

services:
  hub:
    image: ${BASE}
    command: [python3, -c, "print('$$5 left alone', flush=True); import time; time.sleep(3600)"]
    healthcheck: {test: [CMD, "true"], interval: 1s}
    networks: [front]
  a:
    <<: *node
    build: {context: ., args: [BASE]}
    image: chatter-${NET}
    container_name: alpha-${NET}
    hostname: a
    environment:
      SUFFIX: ${SUFFIX}
      PEERS: b-front@front c-front@front ${NET}.12@back ${NET}.13@back
    ports: ["8000"]
    depends_on: {hub: {condition: service_healthy}}
    networks:
      front: {aliases: [a-front]}
      back: {ipv4_address: "${NET}.11"}
  b:
    <<: *node
    build: {context: ., args: [BASE]}
    hostname: b
    environment:
      SUFFIX: ${SUFFIX}
      PEERS: a-front@front c-front@front ${NET}.11@back ${NET}.13@back
      HTTP_ADDRESS: ${NET}.12
    expose: [8000]
    sysctls: [net.core.somaxconn=512]
    networks:
      front: {aliases: [b-front]}
      back: {ipv4_address: "${NET}.12"}
  c:
    <<: *node
    image: chatter-${NET}
    hostname: c
    environment:
      SUFFIX: ${SUFFIX}
      PEERS: a-front@front first@linked alpha-${NET}@named b-front@front ${NET}.11@back ${NET}.12@back
    links: ["a:first"]
    networks:
      front: {aliases: [c-front]}
      back: {ipv4_address: "${NET}.13"}
  debugger:
    image: ${BASE}
    command: "false"
    profiles: [debug]

networks:
  front: {external: true, name: "front-${NET}"}
  back:
    internal: true
    ipam: {config: [{subnet: "${NET}.0/24"}]}

volumes:
  state: {name: "state-${NET}"}
  outside: {external: true, name: "outside-${NET}"}
