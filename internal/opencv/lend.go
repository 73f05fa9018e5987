// Package opencv lends out Mats that their borrowers cannot free.
//
// A gocv.Mat is passed by value, so its owner cannot tell that a copy was
// closed, and closing it again would end the process. Lent Mats therefore lie in
// an array of their own, and the linker sends gocv's Mat_Close through a check that spares them.
package opencv

// #cgo pkg-config: opencv4
// #cgo CXXFLAGS: -std=c++17
// #cgo LDFLAGS: -Wl,--wrap=Mat_Close
// #include "lend.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"gocv.io/x/gocv"
)

// Loan is a Mat whose Close does nothing.
type Loan struct {
	Mat   gocv.Mat
	place C.int
}

var places struct {
	sync.Mutex
	used C.int
	free []C.int
}

// LendBGR shows rows of three bytes a pixel, with no padding. The caller keeps them alive until [Loan.End].
func LendBGR(pixels []byte, width, height int) (Loan, error) {
	places.Lock()
	defer places.Unlock()
	place := places.used
	switch last := len(places.free) - 1; {
	case last >= 0:
		place, places.free = places.free[last], places.free[:last]
	case place == C.FL_MOST_LOANS:
		return Loan{}, fmt.Errorf("%d frames have a Mat already; release some", place)
	default:
		places.used++
	}
	header := C.fl_lend(place, C.int(width), C.int(height), unsafe.Pointer(&pixels[:3*width*height][0]))
	return Loan{gocv.NewMatFromCMat(header), place}, nil
}

// End takes the Mat back. Closing a copy of it stays harmless.
func (l *Loan) End() {
	_ = l.Mat.Close() // for gocv's leak profile
	C.fl_end_loan(l.place)
	places.Lock()
	defer places.Unlock()
	places.free = append(places.free, l.place)
}
