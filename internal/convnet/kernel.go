package convnet

// Kernels is the assembly for one precision.
type Kernels struct {
	// lanes is the channels in a pixel, and half the pixels in half a tile, which is what the registers hold.
	lanes, half int
	convolve    func(arena *byte, j *job)
	// greatest gives each channel's maximum over n pixels that lie step bytes apart.
	greatest func(dst, src *pixel, step, n int)
	// pack makes n words of a row of one channel or, if a word holds two, of two.
	pack func(dst, a, b *float32, n int)
}

// F32 needs AVX2, and BF16 needs AVX-512 with bf16. Each is nil on other CPUs.
var (
	F32  *Kernels
	BF16 *Kernels
)

// A word is one channel in 32 bits, or two in 16. A pixel is a plane's eight words at one place.
const wordSize, pixelWords, pixelSize = 4, 8, 32

type pixel [pixelSize]byte

// perWord is the channels in a word.
func (k *Kernels) perWord() int { return k.lanes / pixelWords }

// The inner loops. To each is added the distance between the source's pixels, in bytes.
const (
	pair      = 100 // half a tile of pixels, in two planes
	single    = 200 // a whole tile of pixels, in one plane
	depthwise = 300 // the same, with each channel made of its own
)

// job is a run of tiles along one plane or two. Places are bytes into the arena.
type job struct {
	loop int
	// terms are the places, from src, of what is summed for a tile's first pixel.
	terms []int32
	// weights has two vectors of biases, and then the vectors of each term.
	weights *uint32
	src     int
	// dst and add are for the two halves of a tile.
	dst, add         [2]int
	srcStep, dstStep int
	tiles            int
	// wide results are float32, whatever the precision.
	silu, adds, wide bool
}
