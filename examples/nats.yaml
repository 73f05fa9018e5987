# Publishes an event whenever a person crosses a line, under the subjects frameloom.>
#
#   frameloom run examples/nats.yaml --set source=door.mp4 --set to=nats://localhost
#
# With "frameloom serve" in place of "frameloom run", events wait on disk while the receiver is away.
params:
  source: {}
  to: {help: "The server."}
  subject: {default: ""}
  classes: {default: person}
  lines: {default: "middle = 0.5,0 0.5,1", per_source: true}
  zones: {default: "", per_source: true}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {classes: "${classes}"}}
  track:  {unit: track}
  rules:  {unit: rules, with: {lines: "${lines}", zones: "${zones}"}}
  send:   {unit: nats, with: {url: "${to}", subject: "${subject}"}}
edges:
  - camera -> decode -> find -> track -> rules -> send
