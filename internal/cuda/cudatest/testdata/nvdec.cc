// The stand-in's libnvcuvid. It reads no bitstream: a surface holds a pattern, which cudatest.Sample gives too.
// The toolkit has no header for this library, so these are the leading fields of its structures, declared by hand.
#include "state.h"

enum { chroma_420 = 1, chroma_444 = 3 };
enum { surface_16_bits = 1, surface_444 = 2 };
struct Caps {
	int codec, chroma;
	unsigned extra_bits, reserved[3];
	unsigned char supported, engines;
	unsigned short formats;
	unsigned max_width, max_height, max_macroblocks;
	unsigned short min_width, min_height;
};
struct Creation {
	unsigned long width, height, surfaces;
	int codec, chroma;
	unsigned long flags, extra_bits, intra_only, max_width, max_height, reserved;
	short shown[4];
	int format, deinterlace;
	unsigned long target_width, target_height, outputs;
};
struct Picture { int columns, rows, surface, is_field, is_bottom, is_second_field; };
struct Mapping { unsigned other[14]; CUstream stream; };

struct Decoder {
	CUcontext context;
	Creation made;
	CUdeviceptr output; // every picture is mapped here, so one that is read too late is another's
	size_t pitch;
	CUstream stream;
	bool mapped;
	int pictures;
	std::map<int, int> numbers; // by surface
};

static void paint(const Decoder &decoder, int number) {
	const Creation &made = decoder.made;
	bool planar = made.format & surface_444, wide = made.format & surface_16_bits;
	int depth = 8 + made.extra_bits;
	for (int component = 0; component < 3; component++) {
		int halved = component && !planar, plane = halved ? 1 : component;
		for (size_t y = 0; y < made.target_height >> halved; y++) {
			char *row = (char *)decoder.output + (plane * made.target_height + y) * decoder.pitch;
			for (size_t x = 0; x < made.target_width >> halved; x++) {
				unsigned sample = (x + 3 * y + 61 * component + 17 * number) % ((1 << depth) - 5);
				size_t at = halved ? 2 * x + component - 1 : x;
				if (wide) ((unsigned short *)row)[at] = sample << (16 - depth);
				else row[at] = sample;
			}
		}
	}
}

extern "C" {
CUresult cuvidGetDecoderCaps(Caps *caps) {
	IN_CONTEXT;
	caps->supported = caps->chroma == chroma_420 || caps->chroma == chroma_444;
	caps->formats = 0xF;
	caps->min_width = caps->min_height = 48;
	caps->max_width = caps->max_height = 4096;
	caps->max_macroblocks = 65536;
	return CUDA_SUCCESS;
}

CUresult cuvidCreateDecoder(Decoder **decoder, Creation *made) {
	IN_CONTEXT;
	REQUIRE(made->format < 4 && made->target_width == made->width && made->target_height == made->height && made->outputs, "an unknown kind of output");
	if (made->surfaces > 32) return CUDA_ERROR_INVALID_VALUE;
	size_t pitch = (made->width << (made->format & surface_16_bits)) / 512 * 512 + 1024;
	size_t size = pitch * (made->format & surface_444 ? 3 * made->height : made->height + (made->height + 1) / 2);
	void *output;
	if (CUresult result = allocate(&output, size, false)) return result;
	memset(output, 0xFF, size); // which is no sample
	state.decoders.insert(*decoder = new Decoder{stack.back(), *made, (CUdeviceptr)output, pitch});
	return CUDA_SUCCESS;
}

CUresult cuvidDecodePicture(Decoder *decoder, Picture *picture) {
	IN_CONTEXT;
	OURS(decoders, decoder);
	REQUIRE(picture->surface >= 0 && picture->surface < (int)decoder->made.surfaces, "no such surface");
	if (!picture->is_second_field) decoder->numbers[picture->surface] = decoder->pictures++;
	return CUDA_SUCCESS;
}

CUresult cuvidMapVideoFrame64(Decoder *decoder, int surface, CUdeviceptr *address, unsigned *pitch, Mapping *mapping) {
	IN_CONTEXT;
	OURS(decoders, decoder);
	OURS(streams, mapping->stream);
	REQUIRE(!decoder->mapped && decoder->numbers.count(surface), "the output is in use, or the surface holds no picture");
	add(decoder->stream = mapping->stream, [decoder, number = decoder->numbers[surface]] { paint(*decoder, number); });
	decoder->mapped = true;
	*address = decoder->output;
	*pitch = decoder->pitch;
	return CUDA_SUCCESS;
}

CUresult cuvidUnmapVideoFrame64(Decoder *decoder, CUdeviceptr address) {
	IN_CONTEXT;
	OURS(decoders, decoder);
	REQUIRE(decoder->mapped && address == decoder->output, "not mapped");
	decoder->mapped = false;
	return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(Decoder *decoder) {
	IN_CONTEXT;
	OURS(decoders, decoder);
	REQUIRE(!decoder->mapped, "a surface is still mapped");
	if (decoder->stream) {
		OURS(streams, decoder->stream);
		finish(lock, add(decoder->stream, nullptr));
	}
	CUresult result = release(decoder->output, false);
	state.decoders.erase(decoder);
	delete decoder;
	return result;
}
}
