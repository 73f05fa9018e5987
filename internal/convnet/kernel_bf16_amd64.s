#include "textflag.h"
#include "go_asm.h"
#include "kernel_amd64.h"

// The assembler lacks AVX512_BF16, so its two instructions are encoded here, with registers as numbers.
#define EVEX(prefix, op, d, a, b, broadcast) \
	BYTE $0x62; \
	BYTE $(0xF2 ^ (((d)&8)<<4) ^ (((b)&24)<<2) ^ ((d)&16)); \
	BYTE $((0x7C ^ (((a)&15)<<3)) | prefix); \
	BYTE $((0x48 ^ (((a)&16)>>1)) | (broadcast<<4)); \
	BYTE $op
#define OPERANDS(d, b) BYTE $(0xC0 | (((d)&7)<<3) | ((b)&7))

// VDPBF16PS: each lane of d gains the products of its two halves in a and b, or in a and the pair at offset(AX).
#define DOT(d, a, b)         EVEX(2, 0x52, d, a, b, 0); OPERANDS(d, b)
#define DOT_AT(d, a, offset) EVEX(2, 0x52, d, a, 0, 1); BYTE $(0x80 | (((d)&7)<<3)); LONG $(offset)

// VCVTNE2PS2BF16 into Z24.
#define NARROW(low, high) EVEX(3, 0x72, 24, high, low, 0); OPERANDS(24, low)

// A tile is Z0 to Z11 and Z12 to Z23.
#define TWELVE(OP, arg) \
	OP(0, arg); OP(1, arg); OP(2, arg); OP(3, arg); OP(4, arg); OP(5, arg); \
	OP(6, arg); OP(7, arg); OP(8, arg); OP(9, arg); OP(10, arg); OP(11, arg)
#define FIRST(OP, arg) \
	OP(Z0, 0, arg); OP(Z1, 1, arg); OP(Z2, 2, arg); OP(Z3, 3, arg); OP(Z4, 4, arg); OP(Z5, 5, arg); \
	OP(Z6, 6, arg); OP(Z7, 7, arg); OP(Z8, 8, arg); OP(Z9, 9, arg); OP(Z10, 10, arg); OP(Z11, 11, arg)
#define SECOND(OP, arg) \
	OP(Z12, 0, arg); OP(Z13, 1, arg); OP(Z14, 2, arg); OP(Z15, 3, arg); OP(Z16, 4, arg); OP(Z17, 5, arg); \
	OP(Z18, 6, arg); OP(Z19, 7, arg); OP(Z20, 8, arg); OP(Z21, 9, arg); OP(Z22, 10, arg); OP(Z23, 11, arg)

#define SET(z, i, from) VMOVAPS from, z

#define ONE_WEIGHT  VMOVUPS (BX), Z24; ADDQ $64, BX
#define TWO_WEIGHTS VMOVUPS (BX), Z24; VMOVUPS 64(BX), Z25; ADDQ $128, BX

#define PAIR_PIXEL(i, step)   VPBROADCASTD (i*step)(AX), Z26; DOT(i, 24, 26); DOT(i+12, 25, 26)
#define SINGLE_PIXEL(i, step) DOT_AT(i, 24, i*step); DOT_AT(i+12, 24, (i+12)*step)
#define PAIR(step)            TWO_WEIGHTS; TWELVE(PAIR_PIXEL, step)
#define SINGLE(step)          ONE_WEIGHT; TWELVE(SINGLE_PIXEL, step)

// Depthwise weights have a zero beside each value, so the first half of the tile sums the even channels of 24 pixels, and the second the odd.
#define NEAR_PIXELS(i, step) VMOVUPS (i*64)(AX), Z26; DOT(i, 24, 26); DOT(i+12, 25, 26)
#define FAR_PIXELS(i, step)  VMOVUPS.Z (i*128)(AX), K1, Z26; VINSERTF64X4 $1, (i*128+64)(AX), Z26, Z26; DOT(i, 24, 26); DOT(i+12, 25, 26)
#define NEAR(step)           TWO_WEIGHTS; TWELVE(NEAR_PIXELS, step)
#define FAR(step)            TWO_WEIGHTS; TWELVE(FAR_PIXELS, step)

// x times a sigmoid of 32 straight pieces. Adding Z26 leaves the number of the piece in the lowest bits.
#define SILU(z, i, arg) \
	VRANGEPS      $2, Z27, z, Z24; \
	VADDPS.RD_SAE Z26, Z24, Z24; \
	VMOVAPS       Z24, Z25; \
	VPERMI2PS     Z29, Z28, Z24; \
	VPERMI2PS     Z31, Z30, Z25; \
	VFMADD231PS   z, Z24, Z25; \
	VMULPS        Z25, z, z

#define ADD(z, i, from)  VPMOVZXWD (i*32)(from), Z24; VPSLLD $16, Z24, Z24; VADDPS Z24, z, z
#define WIDE(z, i, to)   VMOVUPS z, (i*64)(to)
#define WEAVE(i, arg)    NARROW(i, i+12); VPERMW Z24, Z25, Z24; VMOVUPS Z24, (i*64)(R8)
#define TWO(i, from, to) NARROW(from+2*i, from+2*i+1); VMOVUPS Z24, (i*64)(to)
#define STORE(from, to)  TWO(0, from, to); TWO(1, from, to); TWO(2, from, to); TWO(3, from, to); TWO(4, from, to); TWO(5, from, to)

// func convolveBF16(arena *byte, j *job)
TEXT ·convolveBF16(SB), NOSPLIT, $0-16
	BEGIN
	MOVL         $0xFF, AX
	KMOVW        AX, K1
	VMOVUPS      ·pieces+0(SB), Z28
	VMOVUPS      ·pieces+64(SB), Z29
	VMOVUPS      ·pieces+128(SB), Z30
	VMOVUPS      ·pieces+192(SB), Z31
	VBROADCASTSS ·pieces+256(SB), Z27

tile:
	MOVQ    job_weights(DI), BX
	TWO_WEIGHTS
	FIRST(SET, Z24)
	SECOND(SET, Z25)
	LOOPS

summed:
	CMPB         job_silu(DI), $0
	JEQ          activated
	VBROADCASTSS ·pieces+260(SB), Z26
	FIRST(SILU, 0)
	SECOND(SILU, 0)

activated:
	CMPB job_adds(DI), $0
	JEQ  added
	FIRST(ADD, R10)
	SECOND(ADD, R11)

added:
	CMPB job_wide(DI), $0
	JNE  wide
	CMPQ job_loop(DI), $const_depthwise
	JGE  weave
	STORE(0, R8)
	STORE(12, R9)
	NEXT

weave:
	VMOVUPS ·woven(SB), Z25
	TWELVE(WEAVE, 0)
	NEXT

wide:
	FIRST(WIDE, R8)
	SECOND(WIDE, R9)
	NEXT

// func pairUp(dst, a, b *float32, n int)
TEXT ·pairUp(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), DI
	MOVQ    a+8(FP), SI
	MOVQ    b+16(FP), DX
	MOVQ    n+24(FP), CX
	VMOVUPS ·woven(SB), Z25
	MOVL    $0xFFFF, BX

more:
	CMPQ  CX, $16
	JGE   whole
	BZHIL CX, BX, BX

whole:
	KMOVW     BX, K1
	VMOVUPS.Z (SI), K1, Z0
	VMOVUPS.Z (DX), K1, Z1
	NARROW(0, 1)
	VPERMW    Z24, Z25, Z24
	VMOVUPS   Z24, K1, (DI)
	ADDQ      $64, SI
	ADDQ      $64, DX
	ADDQ      $64, DI
	SUBQ      $16, CX
	JGT       more
	VZEROUPPER
	RET

// func greatestBF16(dst, src *pixel, step, n int)
TEXT ·greatestBF16(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), DI
	MOVQ    src+8(FP), SI
	MOVQ    step+16(FP), DX
	MOVQ    n+24(FP), CX
	VMOVUPS (SI), Y0    // odd channels; the even ones below them only break ties
	VPSLLD  $16, Y0, Y1

more:
	VMOVUPS  (SI), Y2
	VMAXPS   Y2, Y0, Y0
	VPSLLD   $16, Y2, Y2
	VMAXPS   Y2, Y1, Y1
	ADDQ     DX, SI
	DECQ     CX
	JNE      more
	VPSRLD   $16, Y1, Y1
	VPBLENDW $0x55, Y1, Y0, Y0
	VMOVUPS  Y0, (DI)
	VZEROUPPER
	RET
