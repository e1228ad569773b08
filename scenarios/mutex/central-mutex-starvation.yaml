# With fixed priorities, a low id waits for as long as higher ones keep coming.
algorithm: central-mutex
nodes: 4
params: {policy: priority}
workload: {entries: 20, think: 0s, hold: 20ms}
expect: {violates: ordering}
