# a·x·x + b·x + c. Edges into numbered inputs are numbered in the order that they are written.
inputs: [a, b, c, x]
outputs: [y]
nodes:
  square: {unit: product, thread: 0}
  linear: {unit: product, thread: 1}
  total:  {unit: sum, thread: 0}
edges:
  - input.a -> square
  - input.x -> square
  - input.x -> square
  - input.b -> linear
  - input.x -> linear
  - square -> total
  - linear -> total
  - input.c -> total
  - total -> output.y
