title: Lab 1
parts:
  - {algorithm: lcr, points: 10}
