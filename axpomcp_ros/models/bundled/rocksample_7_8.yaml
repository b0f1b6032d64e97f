# RockSample(7, 8), from Smith and Simmons, "Heuristic Search Value Iteration for POMDPs" (2004).
kind: rocksample
size: 7
start: [0, 3]              # column and row
rocks: [[2, 0], [0, 1], [3, 1], [6, 3], [2, 4], [3, 4], [5, 5], [1, 6]]
