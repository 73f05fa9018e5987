# Reads a handwritten digit, white on black, from each picture that is posted.
params:
  model: {help: "An MNIST model, with the input 1x1x28x28."}
  listen: {default: ":8080"}
nodes:
  request: {unit: http_request, with: {listen: "${listen}"}}
  decode:  {unit: decode_picture}
  small:   {unit: resize, with: {width: 28, height: 28}}
  grey:    {unit: grey_tensor}
  infer:   {unit: infer, with: {model: "${model}"}}
  read:    {unit: read_digit}
  reply:   {unit: http_reply}
edges:
  - request -> decode -> small -> grey -> infer -> read -> reply
