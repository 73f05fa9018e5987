package ffmpeg

// #include <libavutil/avutil.h>
import "C"

// Version returns that of the FFmpeg that is loaded, such as 8.1.1.
func Version() string { return C.GoString(C.av_version_info()) }
