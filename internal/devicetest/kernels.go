package devicetest

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/frameloom/frameloom/device"
)

// Kernels are those of [Conformance] that must compile.
var Kernels = []*device.Kernel{scale, words, gather}

var scale = &device.Kernel{Name: "scale", Source: `
KERNEL void scale(GLOBAL uchar *data, int size, int factor, int addend) {
    if (INDEX_X < size) data[INDEX_X] = (uchar)(data[INDEX_X] * factor + addend);
}`}

var words = &device.Kernel{Name: "words", Source: `
FUNCTION float product(ushort a, float b) { return a * b; }

KERNEL void words(GLOBAL uchar *halves, GLOBAL uchar *places, GLOBAL const uchar *size, int negative, uint large, float factor) {
    if (INDEX_X >= size[0] || INDEX_Y >= size[1] || INDEX_Z >= size[2]) return;
    int i = (INDEX_Z * size[1] + INDEX_Y) * size[0] + INDEX_X;
    STORE_HALF(halves, i, product((ushort)i, factor));
    ((GLOBAL uint *)places)[i] = large + (uint)(negative * i);
}`}

var gather = &device.Kernel{Name: "gather", Source: `
KERNEL void gather(int count, BLOCKS(from), GLOBAL uchar *to) {
    if (INDEX_X < count) to[INDEX_X] = BLOCK(from, INDEX_X)[1];
}`}

func launch(dev device.Device, kernel *device.Kernel, size [3]int, args ...any) (device.Event, error) {
	return dev.(device.Launcher).Launch(kernel, size, args...)
}

func dialect(t *testing.T, dev device.Device) {
	const count, large, factor = 37 * 5 * 3, 4_000_000_000, float32(-0.3)
	halves, places := upload(t, dev, make([]byte, 2*count)), upload(t, dev, make([]byte, 4*count))
	must(t, Await(launch(dev, words, [3]int{37, 5, 3}, halves, places, []byte{37, 5, 3}, int32(-7), uint32(large), factor)))
	gotHalves, gotPlaces := download(t, halves), download(t, places)
	for i := range count {
		half, place := binary.LittleEndian.Uint16(gotHalves[2*i:]), binary.LittleEndian.Uint32(gotPlaces[4*i:])
		if half != float16.Fromfloat32(float32(i)*factor).Bits() || place != large-7*uint32(i) {
			t.Fatalf("thread %d wrote %v and %d", i, float16.Frombits(half), place)
		}
	}
}

func blocks(t *testing.T, dev device.Device) {
	most := dev.(device.Launcher).MaxBlocks()
	if most < 64 {
		t.Errorf("a list has at most %d blocks", most)
	}
	want, list := noise(most), make([]device.Memory, most)
	for i := range list {
		block := upload(t, dev, []byte{0, want[i], 0, 0})
		list[i] = block.Part(i%2, 2) // the offset is the kernel's to add, and this one does not
	}
	for _, count := range []int{most, 1} {
		to := upload(t, dev, make([]byte, count))
		must(t, Await(launch(dev, gather, [3]int{count, 1, 1}, int32(count), list[:count], to)))
		if got := download(t, to); !bytes.Equal(got, want[:count]) {
			t.Errorf("of %d blocks, got %v, want %v", count, got, want[:count])
		}
	}
	if Await(launch(dev, gather, [3]int{1, 1, 1}, int32(1), append(list, list[0]), list[0])) == nil {
		t.Error("too many blocks were accepted")
	}
}

// order waits only for the last of some steps that do not commute.
func order(t *testing.T, dev device.Device) {
	const size = 1 << 20
	a, b, want := upload(t, dev, make([]byte, size)), upload(t, dev, make([]byte, size)), noise(size)
	_, err := dev.Copy(a, onHost(noise(size)))
	must(t, err)
	for step := range 6 {
		_, err = launch(dev, scale, [3]int{size, 1, 1}, a, int32(size), int32(3), int32(step))
		must(t, err)
		_, err = dev.Copy(b, a)
		must(t, err)
		a, b = b, a
		for i := range want {
			want[i] = want[i]*3 + byte(step)
		}
	}
	if !bytes.Equal(download(t, a), want) {
		t.Error("the steps took effect out of order")
	}
}

func badLaunches(t *testing.T, dev device.Device) {
	block, one, n := upload(t, dev, []byte{5, 5}), [3]int{1, 1, 1}, int32(1)
	broken := &device.Kernel{Name: "broken", Source: "KERNEL void broken(GLOBAL uchar *data) { data[0] = never_declared; }"}
	for range 2 {
		if err := Await(launch(dev, broken, one, block)); err == nil || !strings.Contains(err.Error(), "never_declared") {
			t.Errorf("a kernel that does not compile gives %v, without the compiler's log", err)
		}
	}
	for name, err := range map[string]error{
		"a wrong name":        Await(launch(dev, &device.Kernel{Name: "absent", Source: scale.Source}, one, block, n, n, n)),
		"too few arguments":   Await(launch(dev, scale, one, block)),
		"too many arguments":  Await(launch(dev, scale, one, block, n, n, n, n)),
		"an int":              Await(launch(dev, scale, one, block, n, n, math.MaxInt)),
		"the host's memory":   Await(launch(dev, scale, one, onHost([]byte{1}), n, n, n)),
		"a released block":    Await(launch(dev, scale, one, device.Memory{}, n, n, n)),
		"an offset":           Await(launch(dev, scale, one, block.Part(1, 1), n, n, n)),
		"a negative size":     Await(launch(dev, scale, [3]int{-1, 1, 1}, block, n, n, n)),
		"a number for memory": Await(launch(dev, scale, one, n, n, n, n)),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	must(t, Await(launch(dev, scale, one, block, n, int32(2), n)))
	if got := download(t, block); !bytes.Equal(got, []byte{11, 5}) {
		t.Errorf("after the failures, got %v", got)
	}
}
