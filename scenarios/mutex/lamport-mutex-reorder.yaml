# Without FIFO links an Ack can overtake a Request, and two nodes get in.
algorithm: lamport-mutex
nodes: 2
network: {delay: 1ms..10ms, reorder: 0.5}
workload: {entries: 60, think: 0s..100ms, hold: 30ms}
expect: {violates: mutual-exclusion}
