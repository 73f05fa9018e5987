package ffmpeg

// #include "hardware.h"
import "C"

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unsafe"

	"github.com/frameloom/frameloom/device"
)

// Hardware is a device that decodes video. Any number of decoders may use it at once.
type Hardware struct{ device *C.AVBufferRef }

// OpenCUDA has FFmpeg work in a CUcontext and on one of its streams, which must outlast it and its decoders.
// FFmpeg's own way to a primary context fails unless that has the very flags that it wants.
func OpenCUDA(context, stream uintptr) (*Hardware, error) {
	return openHardware(func(device **C.AVBufferRef) C.int {
		return C.fl_wrap_cuda(device, C.uintptr_t(context), C.uintptr_t(stream))
	})
}

// OpenVAAPI opens VA-API on a render node.
func OpenVAAPI(path string) (*Hardware, error) {
	return openHardware(func(device **C.AVBufferRef) C.int {
		options := dictionary("connection_type", "drm") // or it would try the path as an X display too
		defer C.av_dict_free(&options)
		return C.av_hwdevice_ctx_create(device, C.AV_HWDEVICE_TYPE_VAAPI, cString(path), options, 0)
	})
}

func openHardware(open func(**C.AVBufferRef) C.int) (*Hardware, error) {
	var device *C.AVBufferRef
	if err := call(func() C.int { return open(&device) }).err(); err != nil {
		return nil, err
	}
	return &Hardware{device}, nil
}

// Close gives the device up. Its decoders stay valid.
func (h *Hardware) Close() error {
	device := h.device
	C.av_buffer_unref(&device)
	h.device = nil
	return nil
}

// CheckNVDEC says what this machine lacks for decoding on an NVIDIA GPU.
func CheckNVDEC() error {
	if C.av_hwdevice_find_type_by_name(cString("cuda")) == C.AV_HWDEVICE_TYPE_NONE {
		return errors.New("this FFmpeg was built without CUDA")
	}
	runtime.LockOSThread() // the loader's message is the thread's
	defer runtime.UnlockOSThread()
	if why := C.fl_cannot_load(cString("libnvcuvid.so.1")); why != nil {
		return fmt.Errorf("NVIDIA's decoding library is missing, which a container gets with NVIDIA_DRIVER_CAPABILITIES=compute,video (%s)", C.GoString(why))
	}
	return nil
}

// attempt is a decoder's use of hardware.
type attempt struct {
	choice   *C.fl_choice
	threads  int         // for software
	fellBack func(error) // nil once it has been called
	sent     bool
}

// NewHardwareDecoder is [NewDecoder] on hardware. If that cannot decode the stream, now or from some
// later frame on, the decoder calls fellBack once with the reason, and carries on in software.
func NewHardwareDecoder(codec *Codec, threads int, host device.Device, hardware *Hardware, fellBack func(error)) (*Decoder, error) {
	defer runtime.KeepAlive(codec)
	var format C.enum_AVPixelFormat
	kind := C.fl_hardware_decoder(codec.parameters.codec_id, hardware.device, &format)
	// Hardware takes only some kinds of JPEG, and changes the sampling of others.
	err := fmt.Errorf("its codec (%s) is not decoded there", codec.name())
	if kind != nil && kind.id != C.AV_CODEC_ID_MJPEG {
		d := &Decoder{codec: codec, host: host, next: C.av_frame_alloc()}
		d.attempt = &attempt{choice: (*C.fl_choice)(C.av_mallocz(C.sizeof_fl_choice)), threads: threads, fellBack: fellBack}
		d.attempt.choice.format = format
		// Each further thread would only hold another surface.
		if err = d.open(kind, 1, hardware); err == nil {
			return d, nil
		}
		d.Close()
	}
	d, failure := NewDecoder(codec, threads, host)
	if failure == nil {
		fellBack(err)
	}
	return d, failure
}

// refusal returns why the hardware has given up, if it has just done so.
func (d *Decoder) refusal() error {
	a := d.attempt
	if a == nil || a.choice.refused == 0 || a.fellBack == nil && d.context.codec_id != C.AV_CODEC_ID_AV1 {
		return nil
	}
	c := d.context
	text := fmt.Sprintf("the hardware does not take its %dx%d %s in %s", c.width, c.height, d.codec.name(), C.GoString(C.av_get_pix_fmt_name(c.sw_pix_fmt)))
	if why := strings.Fields(C.GoString(&a.choice.why[0])); len(why) > 0 {
		text += " (" + strings.TrimRight(strings.Join(why, " "), ".") + ")"
	}
	return errors.New(text)
}

// gpuFault matches the errors that no damage in a stream explains.
var gpuFault = regexp.MustCompile(`cuMemcpy|CUDA_ERROR_(OUT_OF_MEMORY|LAUNCH_|ILLEGAL_|ECC_)`)

// errorOf is decodeError, unless the GPU is at fault. That goes by the log: after a copy that fails, FFmpeg gives a frame of stale memory and no error.
func (d *Decoder) errorOf(s status) error {
	if d.attempt != nil && gpuFault.MatchString(s.complaint) {
		return fmt.Errorf("the GPU failed while decoding (%s)", s.complaint)
	}
	return decodeError(s)
}

func (a *attempt) report(why error) {
	if a.fellBack != nil {
		a.fellBack(why)
		a.fellBack = nil
	}
}

// mustReopen reports whether a packet that has just been sent is to be sent again, to a software decoder.
// At the first packet that loses nothing, and gains threads. Later the same decoder carries on, with the
// frames that it holds back; but that of AV1 holds none, and cannot work in software.
func (d *Decoder) mustReopen(sent status) bool {
	a := d.attempt
	first := !a.sent
	a.sent = true
	why := d.refusal()
	if why == nil && first && sent.code < 0 && sent.code != C.AVERROR_INVALIDDATA {
		why = sent
	}
	if why == nil {
		return false
	}
	a.report(why)
	return first || d.context.codec_id == C.AV_CODEC_ID_AV1
}

func (d *Decoder) reopenInSoftware() error {
	software, err := NewDecoder(d.codec, d.attempt.threads, d.host)
	if err == nil {
		d.Close()
		*d = *software
	}
	return err
}

// download replaces the frame last received by its copy on the host.
func (d *Decoder) download() error {
	copied := C.av_frame_alloc()
	defer C.av_frame_free(&copied)
	err := call(func() C.int {
		if code := C.av_hwframe_transfer_data(copied, d.next, 0); code < 0 {
			return code
		}
		if code := C.av_frame_copy_props(copied, d.next); code < 0 {
			return code
		}
		// FFmpeg cannot crop the top and the left of a surface.
		return C.av_frame_apply_cropping(copied, C.AV_FRAME_CROP_UNALIGNED)
	}).err()
	if err != nil {
		return fmt.Errorf("cannot fetch a frame from the hardware decoder: %w", err)
	}
	d.next, copied = copied, d.next
	return nil
}

func (a *attempt) close() {
	if a != nil {
		C.av_free(unsafe.Pointer(a.choice))
	}
}
