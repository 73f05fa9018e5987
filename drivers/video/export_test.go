package video

var (
	UnpackSurface = unpackSurface
	FindVAAPI     = findVAAPI
)
