# Leaders crash and the network splits, and in the end all agree again.
algorithm: bully
nodes: 5
duration: 12s
params: {timeout: 0.5, heartbeat: 0.25}
network: {delay: 1ms..10ms}
faults:
  - {at: 2s, crash: 5}
  - {at: 4s, partition: [[1, 2], [3, 4]]}
  - {at: 6s, heal: all}
  - {at: 7s, restart: 5}
  - {after: {node: 4, sends: Coordinator, count: 1}, crash: 4}
expect: pass
