// What the kernels share. DI is the job and SI its tile's source. R8 and R9 are where the
// halves of the tile go, R10 and R11 what is added to them, and R12 counts tiles.

#define BEGIN \
	MOVQ arena+0(FP), SI; \
	MOVQ j+8(FP), DI; \
	MOVQ job_dst+0(DI), R8; ADDQ SI, R8; \
	MOVQ job_dst+8(DI), R9; ADDQ SI, R9; \
	MOVQ job_add+0(DI), R10; ADDQ SI, R10; \
	MOVQ job_add+8(DI), R11; ADDQ SI, R11; \
	ADDQ job_src(DI), SI; \
	MOVQ job_tiles(DI), R12

// For each term, BODY finds the tile's first pixel at AX and the weights at BX.
#define LOOP(label, skip, which, BODY, step) \
	CMPQ R13, $(which+step); \
	JNE  skip; \
	PCALIGN $32; \
label: \
	MOVLQSX (DX), AX; \
	ADDQ SI, AX; \
	BODY(step); \
	ADDQ $4, DX; \
	DECQ CX; \
	JNE  label; \
	JMP  summed; \
skip:

#define LOOPS \
	MOVQ job_terms(DI), DX; \
	MOVQ job_terms+8(DI), CX; \
	MOVQ job_loop(DI), R13; \
	LOOP(pair32, skip0, const_pair, PAIR, 32); \
	LOOP(near, skip1, const_depthwise, NEAR, 32); \
	LOOP(single32, skip2, const_single, SINGLE, 32); \
	LOOP(far, skip3, const_depthwise, FAR, 64); \
	LOOP(pair64, skip4, const_pair, PAIR, 64); \
	LOOP(single64, skip5, const_single, SINGLE, 64); \
	LOOP(pair4, skip6, const_pair, PAIR, 4); \
	LOOP(single4, skip7, const_single, SINGLE, 4); \
	LOOP(pair8, skip8, const_pair, PAIR, 8); \
	LOOP(single8, skip9, const_single, SINGLE, 8)

#define NEXT \
	ADDQ job_srcStep(DI), SI; \
	MOVQ job_dstStep(DI), AX; \
	ADDQ AX, R8; ADDQ AX, R9; ADDQ AX, R10; ADDQ AX, R11; \
	DECQ R12; \
	JNE  tile; \
	VZEROUPPER; \
	RET
