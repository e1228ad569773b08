# Each member is cut off in turn, so the leader is too. Then one crashes, and then all do.
algorithm: raft
compose:
  file: compose.yaml
  nodes: [etcd1, etcd2, etcd3]
  port: 2379
  metrics: 2379/metrics
  debian_packages: [etcd-server] # if the image cannot be pulled
adapter: adapter.py
duration: 22s
faults:
  - {at: 2s, partition: [[etcd1], [etcd2, etcd3]]}
  - {at: 5s, partition: [[etcd2], [etcd1, etcd3]]}
  - {at: 8s, partition: [[etcd3], [etcd1, etcd2]]}
  - {at: 11s, heal: all}
  - {at: 13s, crash: etcd1, for: 2s}
  - {at: 17s, crash: etcd1, for: 1s}
  - {at: 17s, crash: etcd2, for: 1s}
  - {at: 17s, crash: etcd3, for: 1s}
