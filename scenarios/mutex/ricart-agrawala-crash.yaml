# One crash blocks everyone, because every entry needs every reply.
algorithm: ricart-agrawala
faults:
  - {at: 300ms, crash: 3}
expect: {violates: liveness}
