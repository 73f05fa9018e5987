inputs: [frames]
outputs: [objects]
nodes:
  find: {unit: detect}
edges:
  - input.frames -> find -> output.objects
