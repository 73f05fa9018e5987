#include "textflag.h"

// BLEND stores Y0 + (Y1 - Y0) * Y7 / 2^15, and steps to the next 16 values.
#define BLEND \
	VPSUBW    Y0, Y1, Y1     \
	VPMULHRSW Y7, Y1, Y1     \
	VPADDW    Y0, Y1, Y1     \
	VMOVDQU   Y1, (DI)(AX*2) \
	ADDQ      $16, AX

// func blend8(dst *int16, a, b *byte, n, weight, ahead int)
TEXT ·blend8(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         n+24(FP), CX
	VMOVQ        weight+32(FP), X7
	VPBROADCASTW X7, Y7
	MOVQ         ahead+40(FP), R8
	LEAQ         (DX)(R8*1), R9
	ADDQ         SI, R8
	XORQ         AX, AX

loop:
	PREFETCHT0 (R8)(AX*1)
	PREFETCHT0 (R9)(AX*1)

	VPMOVZXBW (SI)(AX*1), Y0
	VPMOVZXBW (DX)(AX*1), Y1
	VPSLLW    $7, Y0, Y0
	VPSLLW    $7, Y1, Y1
	BLEND
	CMPQ      AX, CX
	JB        loop
	VZEROUPPER
	RET

// func blend16(dst *int16, a, b *byte, n, weight, ahead, shift int)
TEXT ·blend16(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         n+24(FP), CX
	VMOVQ        weight+32(FP), X7
	VPBROADCASTW X7, Y7
	MOVQ         ahead+40(FP), R8
	LEAQ         (DX)(R8*1), R9
	ADDQ         SI, R8
	VMOVQ        shift+48(FP), X6
	XORQ         AX, AX

loop:
	PREFETCHT0 (R8)(AX*2)
	PREFETCHT0 (R9)(AX*2)

	VMOVDQU (SI)(AX*2), Y0
	VMOVDQU (DX)(AX*2), Y1
	VPSLLW  X6, Y0, Y0
	VPSLLW  X6, Y1, Y1
	VPSRLW  $1, Y0, Y0
	VPSRLW  $1, Y1, Y1
	BLEND
	CMPQ    AX, CX
	JB      loop
	VZEROUPPER
	RET

// PICK puts the pair of values at one tap into one lane of Y0.
// Eight loads beat a gather instruction on most CPUs.
#define PICK(tap, lane) \
	MOVL         (8*tap)(DX), AX \
	VPBROADCASTD (SI)(AX*2), Y1  \
	VPBLENDD     $(1<<lane), Y1, Y0, Y0

// func sample(dst *float32, row *int16, taps *Tap, n int)
TEXT ·sample(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ row+8(FP), SI
	MOVQ taps+16(FP), DX
	MOVQ n+24(FP), CX

loop:
	VPXOR Y0, Y0, Y0
	PICK(0, 0)
	PICK(1, 1)
	PICK(2, 2)
	PICK(3, 3)
	PICK(4, 4)
	PICK(5, 5)
	PICK(6, 6)
	PICK(7, 7)

	// The weights are the odd words of the eight taps.
	VMOVUPS   (DX), Y2
	VSHUFPS   $0xdd, 32(DX), Y2, Y2
	VPERMQ    $0xd8, Y2, Y2
	VPMADDWD  Y2, Y0, Y0
	VCVTDQ2PS Y0, Y0
	VMOVUPS   Y0, (DI)
	ADDQ      $64, DX
	ADDQ      $32, DI
	SUBQ      $8, CX
	JA        loop
	VZEROUPPER
	RET

// func mix(dst, a, b, c *float32, n int, channel *Channel)
TEXT ·mix(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         c+24(FP), BX
	MOVQ         n+32(FP), CX
	MOVQ         channel+40(FP), AX
	VBROADCASTSS 0(AX), Y1
	VBROADCASTSS 4(AX), Y2
	VBROADCASTSS 8(AX), Y3
	VBROADCASTSS 12(AX), Y4
	VBROADCASTSS 16(AX), Y5
	VBROADCASTSS 20(AX), Y6
	XORQ         AX, AX

loop:
	VMOVAPS     Y4, Y0
	VFMADD231PS (SI)(AX*4), Y1, Y0
	VFMADD231PS (DX)(AX*4), Y2, Y0
	VFMADD231PS (BX)(AX*4), Y3, Y0
	VMAXPS      Y5, Y0, Y0
	VMINPS      Y6, Y0, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	ADDQ        $8, AX
	CMPQ        AX, CX
	JB          loop
	VZEROUPPER
	RET
