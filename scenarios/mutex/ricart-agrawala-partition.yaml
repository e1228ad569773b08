# A partition stops the lock without breaking it, and the heal sets it going again.
algorithm: ricart-agrawala
faults:
  - {at: 300ms, partition: [[1, 2], [3, 4, 5]]}
  - {at: 1s, heal: all}
