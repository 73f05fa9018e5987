# Posts an event whenever a person crosses a line.
#
#   frameloom run examples/webhook.yaml --set source=door.mp4 --set to=http://localhost:8000/events
#
# With "frameloom serve" in place of "frameloom run", events wait on disk while the receiver is away.
params:
  source: {}
  to: {help: "Where to post."}
  token: {default: ""}
  classes: {default: person}
  lines: {default: "middle = 0.5,0 0.5,1", per_source: true}
  zones: {default: "", per_source: true}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {classes: "${classes}"}}
  track:  {unit: track}
  rules:  {unit: rules, with: {lines: "${lines}", zones: "${zones}"}}
  send:   {unit: webhook, with: {url: "${to}", token: "${token}"}}
edges:
  - camera -> decode -> find -> track -> rules -> send
