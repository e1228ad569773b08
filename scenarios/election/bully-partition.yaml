# A partition gives each side a leader.
algorithm: bully
faults:
  - {at: 1s, partition: [[1, 2], [3, 4, 5]]}
expect: {violates: agreement}
