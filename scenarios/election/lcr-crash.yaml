# One crash breaks the ring, and nobody wins.
algorithm: lcr
faults:
  - {after: {node: 2, receives: Candidate}, crash: 2}
expect: {violates: termination}
