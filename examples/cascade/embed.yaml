# Gives each object the embedding of its crop. cascade.yaml uses this graph as a node.
params:
  model: {help: "An OSNet model, as ONNX: Nx3x256x128 in, Nx512 out."}
inputs: [frames, objects]
outputs: [objects]
nodes:
  crops: {unit: crops}
  tensor:
    unit: to_tensor
    # ImageNet's mean and deviation, for levels from 0 to 255.
    with: {width: 128, height: 256, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}
  # A batch takes crops of any frame and any stream.
  infer: {unit: infer, batch: 8, batch_wait: 50ms, with: {model: "${model}"}}
  attach: {unit: attach}
edges:
  - input.frames -> crops.frames
  - input.objects -> crops.objects
  - crops -> tensor -> infer -> attach -> output.objects
