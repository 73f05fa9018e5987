#pragma once

#include "glue.h"

#include <libavutil/hwcontext.h>

// fl_choice is how a decoder stands with its hardware.
typedef struct {
	enum AVPixelFormat format; // the hardware's
	int refused;               // for the rest of the stream
	char why[256];
} fl_choice;

// Has a decoder with one thread use the hardware for as long as that can, and then decode in software. choice must outlast it.
int fl_use_hardware(AVCodecContext *decoder, AVBufferRef *device, fl_choice *choice);
// Returns a decoder of the codec that can use the kind of device, and its pixel format there, or NULL.
const AVCodec *fl_hardware_decoder(enum AVCodecID id, AVBufferRef *device, enum AVPixelFormat *format);

// Wraps a CUcontext and one of its streams, which stay the caller's.
int fl_wrap_cuda(AVBufferRef **device, uintptr_t context, uintptr_t stream);
// Returns NULL if a library can be loaded, and else why not.
const char *fl_cannot_load(const char *library);
