# The leader crashes, and its successor dies halfway through announcing itself.
algorithm: bully
faults:
  - {at: 1s, crash: 5}
  - {after: {node: 4, sends: Coordinator, count: 1}, crash: 4}
