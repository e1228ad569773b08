# A member that is cut off goes on answering serializable reads, while the others take new writes.
algorithm: raft
compose:
  file: compose.yaml
  nodes: [etcd1, etcd2, etcd3]
  port: 2379
  metrics: 2379/metrics
  debian_packages: [etcd-server] # if the image cannot be pulled
adapter: serializable_adapter.py
duration: 15s
workload: {clients: 4, keys: 1}
faults:
  - {after: {node: etcd3, returns: Put}, partition: [[etcd3], [etcd1, etcd2]], for: 15s}
expect: {violates: linearizability}
