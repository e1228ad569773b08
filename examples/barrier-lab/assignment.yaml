title: Lab 1, a barrier
parts:
  - algorithm: central-barrier
    points: 10
    stages: {calm: 4}
