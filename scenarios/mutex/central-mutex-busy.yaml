# Five clients compete, at 3 messages an entry, through a slow spell.
algorithm: central-mutex
workload: {entries: 10}
faults:
  - {at: 100ms, delay: 20ms..60ms, for: 500ms}
