# Ids fall along the ring and all start: N(N+1)/2 + N = 44 messages.
algorithm: lcr
nodes: [8, 7, 6, 5, 4, 3, 2, 1]
workload: {starters: all}
