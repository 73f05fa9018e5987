inputs: [pictures]
outputs: [objects]
nodes:
  decode: {unit: decode_picture}
  find: {unit: detect}
edges:
  - input.pictures -> decode -> find -> output.objects
