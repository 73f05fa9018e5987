# The video with its tracks drawn on it, for any RTSP player. The log gives each source's address:
#
#   frameloom run examples/rtsp.yaml --set source=door=loop:door.mp4
#   ffplay rtsp://127.0.0.1:8554/door
params:
  source: {}
  listen: {default: "127.0.0.1:8554"}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect}
  track:  {unit: track}
  draw:   {unit: draw}
  show:   {unit: rtsp, with: {listen: "${listen}"}}
edges:
  - camera -> decode -> find -> track -> draw.objects
  - decode -> draw.frames
  - draw -> show
