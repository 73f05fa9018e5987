#include "live.h"

#include <dlfcn.h>
#include <libavdevice/version_major.h>
#include <libavutil/time.h>
#include <string.h>

#include "_cgo_export.h"

static int interrupted(void *opaque) {
	fl_live *live = opaque;
	// The RTSP demuxer follows a redirect by replacing its URL, and asks here before it sends anything there.
	if (!live->redirect && live->opening && live->opening->url && strcmp(live->opening->url, live->url))
		live->redirect = av_strdup(live->opening->url);
	int64_t deadline = live->deadline;
	return live->redirect || (deadline && av_gettime_relative() >= deadline);
}

int fl_live_open(fl_live *live, AVFormatContext **format, const char *url, const AVInputFormat *kind, AVDictionary **options) {
	(*format)->interrupt_callback = (AVIOInterruptCB){interrupted, live};
	live->opening = kind && !strcmp(kind->name, "rtsp") ? *format : NULL;
	live->url = url;
	int status = avformat_open_input(format, url, kind, options);
	live->opening = NULL;
	live->url = NULL;
	return status;
}

void fl_live_stop_in(fl_live *live, int64_t microseconds) { live->deadline = av_gettime_relative() + microseconds; }

static int read_go(void *handle, uint8_t *buffer, int size) { return flReaderRead((uintptr_t)handle, buffer, size); }

static int64_t seek_go(void *handle, int64_t offset, int whence) {
	return whence & AVSEEK_SIZE ? AVERROR(ENOSYS) : flReaderSeek((uintptr_t)handle, offset, whence & ~AVSEEK_FORCE);
}

AVIOContext *fl_reader_open(uintptr_t handle, int seekable) {
	enum { size = 1 << 16 };
	return avio_alloc_context(av_malloc(size), size, 0, (void *)handle, read_go, NULL, seekable ? seek_go : NULL);
}

const AVInputFormat *fl_v4l2(void) {
	void *library = dlopen("libavdevice.so." AV_STRINGIFY(LIBAVDEVICE_VERSION_MAJOR), RTLD_LAZY);
	void (*register_all)(void) = library ? dlsym(library, "avdevice_register_all") : NULL;
	if (!register_all)
		return NULL;
	register_all();
	return av_find_input_format("v4l2");
}

int fl_packet_detach(AVPacket *packet) {
	AVBufferRef *borrowed = packet->buf;
	packet->buf = NULL;
	int status = av_packet_make_refcounted(packet);
	av_buffer_unref(&borrowed);
	return status;
}
