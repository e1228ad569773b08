# The coordinator crashes, and everyone stops.
algorithm: central-mutex
faults:
  - {after: {node: 1, sends: Grant, count: 3}, crash: 1}
expect: {violates: liveness}
