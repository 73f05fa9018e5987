#include "glue.h"
#include "live.h"

#include <libavcodec/bsf.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static __thread char complaint[256];

static void keep_complaint(void *source, int level, const char *format, va_list args) {
	fl_live_logged(source);
	// The first line is kept. CUDA's comes in two pieces, and the second names the error.
	size_t used = strlen(complaint);
	if ((level & 0xff) <= AV_LOG_ERROR && (!used || (format[0] == ' ' && complaint[used - 1] != '\n')))
		vsnprintf(complaint + used, sizeof complaint - used, format, args);
}

void fl_capture_log(void) { av_log_set_callback(keep_complaint); }
char *fl_complaint(void) { return complaint; }

static int read_pipe(void *opaque, uint8_t *buffer, int size) {
	fl_pipe *pipe = opaque;
	while (!pipe->stop) {
		struct pollfd wait = {.fd = pipe->fd, .events = POLLIN};
		if (poll(&wait, 1, 100) <= 0)
			continue;
		ssize_t n = read(pipe->fd, buffer, size);
		if (n >= 0)
			return n ? n : AVERROR_EOF;
		if (errno != EINTR && errno != EAGAIN)
			return AVERROR(errno);
	}
	return AVERROR_EXIT;
}

AVIOContext *fl_pipe_open(fl_pipe *pipe) {
	enum { size = 1 << 16 };
	return avio_alloc_context(av_malloc(size), size, 0, pipe, read_pipe, NULL, NULL);
}

void fl_pipe_stop(fl_pipe *pipe) { pipe->stop = 1; }

int fl_scale(SwsContext **context, const fl_picture *dst, const fl_picture *src, int flags) {
	*context = sws_getCachedContext(*context, src->width, src->height, src->format, dst->width, dst->height,
		dst->format, flags, NULL, NULL, NULL);
	if (!*context)
		return AVERROR(ENOSYS);
	sws_setColorspaceDetails(*context, sws_getCoefficients(src->matrix), src->full_range,
		sws_getCoefficients(dst->matrix), dst->full_range, 0, 1 << 16, 1 << 16);
	return sws_scale(*context, (const uint8_t *const *)src->data, src->stride, 0, src->height, dst->data, dst->stride);
}

static int get_limited_buffer(AVCodecContext *decoder, AVFrame *frame, int flags) {
	if (FFMAX(decoder->width, decoder->height) > (intptr_t)decoder->opaque) {
		av_log(decoder, AV_LOG_ERROR, "Picture size %dx%d has too long a side", decoder->width, decoder->height);
		return AVERROR(EINVAL);
	}
	return avcodec_default_get_buffer2(decoder, frame, flags);
}

void fl_limit_side(AVCodecContext *decoder, int side) {
	decoder->opaque = (void *)(intptr_t)side;
	decoder->get_buffer2 = get_limited_buffer;
}

static void not_ours(void *opaque, uint8_t *data) {}

int fl_send_picture(AVCodecContext *encoder, AVFrame *scratch, const fl_picture *picture, int64_t pts) {
	memcpy(scratch->data, picture->data, sizeof picture->data);
	memcpy(scratch->linesize, picture->stride, sizeof picture->stride);
	scratch->width = picture->width;
	scratch->height = picture->height;
	scratch->format = picture->format;
	scratch->color_range = encoder->color_range;
	scratch->colorspace = encoder->colorspace;
	scratch->sample_aspect_ratio = encoder->sample_aspect_ratio;
	scratch->pts = pts;
	// A frame without a buffer would be copied once more. Hardware may put off reading it, and so gets that copy.
	if (!(encoder->codec->capabilities & AV_CODEC_CAP_HARDWARE))
		scratch->buf[0] = av_buffer_create(picture->data[0], 1, not_ours, NULL, AV_BUFFER_FLAG_READONLY);
	int status = avcodec_send_frame(encoder, scratch);
	av_frame_unref(scratch);
	return status;
}

void fl_take_headers(AVCodecParameters *parameters, const AVPacket *key) {
	AVBSFContext *filter = NULL;
	AVPacket *packet = av_packet_clone(key);
	if (packet && av_bsf_alloc(av_bsf_get_by_name("extract_extradata"), &filter) >= 0 &&
		avcodec_parameters_copy(filter->par_in, parameters) >= 0 && av_bsf_init(filter) >= 0 &&
		av_bsf_send_packet(filter, packet) >= 0 && av_bsf_receive_packet(filter, packet) >= 0) {
		size_t size;
		uint8_t *found = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
		uint8_t *headers = found ? av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE) : NULL;
		if (headers) {
			av_free(parameters->extradata);
			parameters->extradata = memcpy(headers, found, size);
			parameters->extradata_size = size;
		}
	}
	av_packet_free(&packet);
	av_bsf_free(&filter);
}
