// Package timerslack lets Linux deliver the process's timers up to 2 ms late. Import it for that effect.
//
// While workers are in long C calls, the Go runtime's monitor thread wakes every
// 20 µs. With every core busy, each wake-up preempts a decoder or a model, which
// costs a tenth of the frame rate in a virtual machine.
package timerslack
