#include "hardware.h"

#include <dlfcn.h>

// All that FFmpeg's header needs of cuda.h.
#define CUDA_VERSION 0
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
#include <libavutil/hwcontext_cuda.h>

static int is_hardware(enum AVPixelFormat format) { return av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_HWACCEL; }

// A surface does not say that it holds RGB or grey, and FFmpeg copies no last row of chroma at an odd height.
static int suits(const AVCodecContext *decoder) {
	const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(decoder->sw_pix_fmt);
	return about && about->nb_components == 3 && !(about->flags & AV_PIX_FMT_FLAG_RGB) && !((decoder->coded_width | decoder->coded_height) & 1);
}

// If the hardware fails to start, FFmpeg logs why and asks again without its format.
static enum AVPixelFormat choose_format(AVCodecContext *decoder, const enum AVPixelFormat *formats) {
	fl_choice *choice = decoder->opaque;
	if (!choice->refused) {
		for (const enum AVPixelFormat *f = formats; *f != AV_PIX_FMT_NONE; f++)
			if (*f == choice->format && suits(decoder))
				return *f;
		choice->refused = 1;
		snprintf(choice->why, sizeof choice->why, "%s", fl_complaint());
		*fl_complaint() = 0;
	}
	while (*formats != AV_PIX_FMT_NONE && is_hardware(*formats))
		formats++;
	return *formats;
}

int fl_use_hardware(AVCodecContext *decoder, AVBufferRef *device, fl_choice *choice) {
	decoder->opaque = choice;
	decoder->get_format = choose_format;
	decoder->hw_device_ctx = av_buffer_ref(device);
	return decoder->hw_device_ctx ? 0 : AVERROR(ENOMEM);
}

const AVCodec *fl_hardware_decoder(enum AVCodecID id, AVBufferRef *device, enum AVPixelFormat *format) {
	// The usual decoder of AV1 is a library's, which knows no hardware.
	const AVCodec *codec = id == AV_CODEC_ID_AV1 ? avcodec_find_decoder_by_name("av1") : avcodec_find_decoder(id);
	const AVCodecHWConfig *config;
	for (int i = 0; codec && (config = avcodec_get_hw_config(codec, i)); i++) {
		if (config->device_type == ((AVHWDeviceContext *)device->data)->type && config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX) {
			*format = config->pix_fmt;
			return codec;
		}
	}
	return NULL;
}

int fl_wrap_cuda(AVBufferRef **device, uintptr_t context, uintptr_t stream) {
	if (!(*device = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA)))
		return AVERROR(ENOSYS);
	AVCUDADeviceContext *cuda = ((AVHWDeviceContext *)(*device)->data)->hwctx;
	cuda->cuda_ctx = (CUcontext)context;
	cuda->stream = (CUstream)stream;
	int status = av_hwdevice_ctx_init(*device);
	if (status < 0)
		av_buffer_unref(device);
	return status == -1 ? AVERROR(ENOSYS) : status; // the loader's -1 would read as a lack of permission
}

const char *fl_cannot_load(const char *library) { return dlopen(library, RTLD_LAZY) ? NULL : dlerror(); }
