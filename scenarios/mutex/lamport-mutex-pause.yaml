# A paused node holds everyone up, and no more than that.
algorithm: lamport-mutex
nodes: 4
faults:
  - {at: 200ms, pause: 2, for: 1s}
