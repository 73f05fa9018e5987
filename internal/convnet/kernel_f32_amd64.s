#include "textflag.h"
#include "go_asm.h"
#include "kernel_amd64.h"

// A tile is Y0 to Y5 and Y6 to Y11.
#define FIRST(OP, arg)  OP(Y0, 0, arg); OP(Y1, 1, arg); OP(Y2, 2, arg); OP(Y3, 3, arg); OP(Y4, 4, arg); OP(Y5, 5, arg)
#define SECOND(OP, arg) OP(Y6, 0, arg); OP(Y7, 1, arg); OP(Y8, 2, arg); OP(Y9, 3, arg); OP(Y10, 4, arg); OP(Y11, 5, arg)

#define SET(y, i, from) VMOVAPS from, y

#define ONE_WEIGHT  VMOVUPS (BX), Y12; ADDQ $32, BX
#define TWO_WEIGHTS VMOVUPS (BX), Y12; VMOVUPS 32(BX), Y13; ADDQ $64, BX

#define BOTH(a, b, offset) VBROADCASTSS (offset)(AX), Y14; VFMADD231PS Y14, Y12, a; VFMADD231PS Y14, Y13, b
#define PAIR(step) \
	TWO_WEIGHTS; \
	BOTH(Y0, Y6, 0); BOTH(Y1, Y7, step); BOTH(Y2, Y8, 2*step); BOTH(Y3, Y9, 3*step); BOTH(Y4, Y10, 4*step); BOTH(Y5, Y11, 5*step)

#define EARLY(y, i, step) VBROADCASTSS (i*step)(AX), Y14; VFMADD231PS Y14, Y12, y
#define LATE(y, i, step)  EARLY(y, (i+6), step)
#define SINGLE(step)      ONE_WEIGHT; FIRST(EARLY, step); SECOND(LATE, step)

#define EARLY_LANES(y, i, step) VFMADD231PS (i*step)(AX), Y12, y
#define LATE_LANES(y, i, step)  EARLY_LANES(y, (i+6), step)
#define NEAR(step)              ONE_WEIGHT; FIRST(EARLY_LANES, step); SECOND(LATE_LANES, step)
#define FAR(step)               NEAR(step)

// x / (1 + p^16), where p is a cubic for exp(-x/16). A power that overflows gives 0, as it should.
#define SILU(y, i, arg) \
	VMINPS      ·cubic+0(SB), y, Y12; \
	VMOVUPS     ·cubic+32(SB), Y13; \
	VFMADD213PS ·cubic+64(SB), Y12, Y13; \
	VFMADD213PS Y14, Y12, Y13; \
	VFMADD213PS Y15, Y12, Y13; \
	VMULPS      Y13, Y13, Y13; \
	VMULPS      Y13, Y13, Y13; \
	VMULPS      Y13, Y13, Y13; \
	VFMADD213PS Y15, Y13, Y13; \
	VDIVPS      Y13, y, y

#define ADD(y, i, from) VADDPS (i*32)(from), y, y
#define STORE(y, i, to) VMOVUPS y, (i*32)(to)

// func convolveF32(arena *byte, j *job)
TEXT ·convolveF32(SB), NOSPLIT, $0-16
	BEGIN
	VMOVUPS ·cubic+128(SB), Y15

tile:
	MOVQ job_weights(DI), BX
	TWO_WEIGHTS
	FIRST(SET, Y12)
	SECOND(SET, Y13)
	LOOPS

summed:
	CMPB    job_silu(DI), $0
	JEQ     activated
	VMOVUPS ·cubic+96(SB), Y14
	FIRST(SILU, 0)
	SECOND(SILU, 0)

activated:
	CMPB job_adds(DI), $0
	JEQ  added
	FIRST(ADD, R10)
	SECOND(ADD, R11)

added:
	FIRST(STORE, R8)
	SECOND(STORE, R9)
	NEXT

// func greatestF32(dst, src *pixel, step, n int)
TEXT ·greatestF32(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), DI
	MOVQ    src+8(FP), SI
	MOVQ    step+16(FP), DX
	MOVQ    n+24(FP), CX
	VMOVUPS (SI), Y0

more:
	VMAXPS  (SI), Y0, Y0
	ADDQ    DX, SI
	DECQ    CX
	JNE     more
	VMOVUPS Y0, (DI)
	VZEROUPPER
	RET
