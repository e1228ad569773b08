# Variants of the references, each wrong on purpose. A scenario that sets these parameters runs the
# variant where it would run the reference. The variant's class extends the reference's.
active-replication:
  - {params: {ordered: false}, file: bank/unordered_replication.py}
ack-multicast:
  - {params: {retransmit: never}, file: multicast/one_shot_multicast.py}
causal-multicast:
  - {params: {delivery: optimistic}, file: multicast/optimistic_multicast.py}
central-mutex:
  - {params: {policy: priority}, file: mutex/priority_mutex.py}
two-phase-commit:
  - {params: {one_phase: true}, file: commit/one_phase_commit.py}
