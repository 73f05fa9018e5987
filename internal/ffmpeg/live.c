#include "live.h"

#include <dlfcn.h>
#include <libavdevice/version_major.h>
#include <libavutil/time.h>
#include <string.h>

#include "_cgo_export.h"

// The RTSP connection that this thread is opening.
static __thread struct opening {
	fl_live *live;
	AVFormatContext *format;
	const char *url;
} opening;

// The demuxer follows a redirect by replacing its URL, and logs that before it connects again.
void fl_live_logged(void *source) {
	if (source && source == opening.format && !opening.live->redirect && opening.format->url && strcmp(opening.format->url, opening.url))
		opening.live->redirect = av_strdup(opening.format->url);
}

static int interrupted(void *opaque) {
	fl_live *live = opaque;
	int64_t deadline = live->deadline;
	return live->redirect || (deadline && av_gettime_relative() >= deadline);
}

int fl_live_open(fl_live *live, AVFormatContext **format, const char *url, const AVInputFormat *kind, AVDictionary **options) {
	(*format)->interrupt_callback = (AVIOInterruptCB){interrupted, live};
	if (kind && !strcmp(kind->name, "rtsp"))
		opening = (struct opening){live, *format, url};
	int status = avformat_open_input(format, url, kind, options);
	opening = (struct opening){0};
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
