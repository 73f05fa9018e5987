#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

enum { FL_AGAIN = AVERROR(EAGAIN), FL_NO_MEMORY = AVERROR(ENOMEM) };

// FFmpeg explains most errors only in its log. The first complaint on each
// thread is kept, and nothing is printed.
void fl_capture_log(void);
char *fl_complaint(void);

// A pipe is read through poll, so that a writer that stalls cannot hold up a stop.
typedef struct {
	int fd;
	_Atomic int stop;
} fl_pipe;
AVIOContext *fl_pipe_open(fl_pipe *pipe);
void fl_pipe_stop(fl_pipe *pipe);

typedef struct {
	uint8_t *data[4];
	int stride[4];
	int width, height, format, matrix, full_range;
} fl_picture;
int fl_scale(SwsContext **context, const fl_picture *dst, const fl_picture *src, int flags);

// Has a decoder refuse a picture with a longer side once it knows the size, before it decodes a pixel.
void fl_limit_side(AVCodecContext *decoder, int side);

// Sends a picture to an encoder, which does not read it after that.
int fl_send_picture(AVCodecContext *encoder, AVFrame *scratch, const fl_picture *picture, int64_t pts);

// Replaces the headers in a codec's parameters by those that a key frame brings, if it brings any.
void fl_take_headers(AVCodecParameters *parameters, const AVPacket *key);
