# Three etcd members. It knows nothing of Partita, and runs with `docker compose up` too.
x-etcd: &etcd
  image: quay.io/coreos/etcd:v3.5.17
  command: etcd
  restart: unless-stopped

x-cluster: &cluster
  ETCD_DATA_DIR: /var/lib/etcd
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_INITIAL_CLUSTER: etcd1=http://etcd1:2380,etcd2=http://etcd2:2380,etcd3=http://etcd3:2380
  ETCD_UNSUPPORTED_ARCH: arm64 # Debian's etcd 3.4 needs this on Arm.

services:
  etcd1:
    <<: *etcd
    environment:
      <<: *cluster
      ETCD_NAME: etcd1
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd1:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd1:2380
    ports: ["127.0.0.1:12379:2379"]
    volumes: ["etcd1:/var/lib/etcd"]

  etcd2:
    <<: *etcd
    environment:
      <<: *cluster
      ETCD_NAME: etcd2
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd2:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd2:2380
    ports: ["127.0.0.1:22379:2379"]
    volumes: ["etcd2:/var/lib/etcd"]

  etcd3:
    <<: *etcd
    environment:
      <<: *cluster
      ETCD_NAME: etcd3
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd3:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd3:2380
    ports: ["127.0.0.1:32379:2379"]
    volumes: ["etcd3:/var/lib/etcd"]

volumes:
  etcd1:
  etcd2:
  etcd3:
