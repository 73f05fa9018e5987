// The part of ONNX Runtime's C API that is used. It is declared here because the library
// is loaded at run time and its wheels have no headers. A test checks it against Microsoft's.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef ORT_API_VERSION
typedef struct OrtStatus OrtStatus;
typedef struct OrtEnv OrtEnv;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtValue OrtValue;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;
typedef struct OrtEpAssignedSubgraph OrtEpAssignedSubgraph;
#endif

typedef const char *const *fl_ort_texts;

// The API is a table of functions. Each line has a place in it, a result, a name and parameters.
#define FL_ORT_FUNCTIONS(X) \
	X(2, const char *, GetErrorMessage, (const OrtStatus *)) \
	X(3, OrtStatus *, CreateEnv, (unsigned, const char *, OrtEnv **)) \
	X(8, OrtStatus *, CreateSessionFromArray, (const OrtEnv *, const void *, size_t, const OrtSessionOptions *, OrtSession **)) \
	X(9, OrtStatus *, Run, (OrtSession *, const OrtRunOptions *, fl_ort_texts, const OrtValue *const *, size_t, fl_ort_texts, size_t, OrtValue **)) \
	X(10, OrtStatus *, CreateSessionOptions, (OrtSessionOptions **)) \
	X(24, OrtStatus *, SetIntraOpNumThreads, (OrtSessionOptions *, int)) \
	X(25, OrtStatus *, SetInterOpNumThreads, (OrtSessionOptions *, int)) \
	X(49, OrtStatus *, CreateTensorWithDataAsOrtValue, (const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, unsigned, OrtValue **)) \
	X(51, OrtStatus *, GetTensorMutableData, (OrtValue *, void **)) \
	X(60, OrtStatus *, GetTensorElementType, (const OrtTensorTypeAndShapeInfo *, unsigned *)) \
	X(61, OrtStatus *, GetDimensionsCount, (const OrtTensorTypeAndShapeInfo *, size_t *)) \
	X(62, OrtStatus *, GetDimensions, (const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)) \
	X(65, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *, OrtTensorTypeAndShapeInfo **)) \
	X(68, OrtStatus *, CreateMemoryInfo, (const char *, int, int, int, OrtMemoryInfo **)) \
	X(93, void, ReleaseStatus, (OrtStatus *)) \
	X(94, void, ReleaseMemoryInfo, (OrtMemoryInfo *)) \
	X(95, void, ReleaseSession, (OrtSession *)) \
	X(96, void, ReleaseValue, (OrtValue *)) \
	X(99, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo *)) \
	X(100, void, ReleaseSessionOptions, (OrtSessionOptions *)) \
	X(125, OrtStatus *, GetAvailableProviders, (char ***, int *)) \
	X(130, OrtStatus *, AddSessionConfigEntry, (OrtSessionOptions *, const char *, const char *)) \
	X(170, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2, (OrtSessionOptions *, const OrtTensorRTProviderOptionsV2 *)) \
	X(171, OrtStatus *, CreateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 **)) \
	X(172, OrtStatus *, UpdateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *, fl_ort_texts, fl_ort_texts, size_t)) \
	X(174, void, ReleaseTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *)) \
	X(204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2, (OrtSessionOptions *, const OrtCUDAProviderOptionsV2 *)) \
	X(205, OrtStatus *, CreateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 **)) \
	X(206, OrtStatus *, UpdateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *, fl_ort_texts, fl_ort_texts, size_t)) \
	X(208, void, ReleaseCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *)) \
	X(216, OrtStatus *, SessionOptionsAppendExecutionProvider, (OrtSessionOptions *, const char *, fl_ort_texts, fl_ort_texts, size_t)) \
	X(407, OrtStatus *, Session_GetEpGraphAssignmentInfo, (const OrtSession *, const OrtEpAssignedSubgraph *const **, size_t *)) \
	X(408, OrtStatus *, EpAssignedSubgraph_GetEpName, (const OrtEpAssignedSubgraph *, const char **))

#define FL_ORT_CONSTANTS(X) \
	X(ORT_API_VERSION, 31) X(ORT_LOGGING_LEVEL_FATAL, 4) X(OrtDeviceAllocator, 0) X(OrtMemTypeDefault, 0)

typedef struct {
	void *const *(*GetApi)(uint32_t);
	const char *(*GetVersionString)(void);
} fl_ort_base;

enum { FL_ORT_MAX_RANK = 16 };

// A tensor that is given to a call. An output with no value of its own is left to the runtime, which fills in the rest.
typedef struct {
	int given;
	unsigned element;
	size_t rank, size;
	int64_t dims[FL_ORT_MAX_RANK];
	uintptr_t address;
	void *made;
	OrtValue *value;
} fl_ort_tensor;

// Those that return text return NULL, or a message for the caller to free.
char *fl_ort_load(const char *library, const char **version, const char **path, char ***providers, int *count);
char *fl_ort_preload(const char *library);
char *fl_ort_new_options(OrtSessionOptions **options);
char *fl_ort_configure(OrtSessionOptions *options, const char *key, const char *value);
char *fl_ort_add_provider(OrtSessionOptions *options, const char *name, fl_ort_texts keys, fl_ort_texts values, size_t count);
char *fl_ort_new_session(const void *model, size_t size, OrtSessionOptions *options, OrtSession **session);
char *fl_ort_uses(OrtSession *session, const char *provider, int *uses);
char *fl_ort_new_memory(const char *name, int ordinal, OrtMemoryInfo **memory);
// names and tensors hold the inputs and then the outputs. Call fl_ort_free_values whatever it returns.
char *fl_ort_run(OrtSession *session, OrtMemoryInfo *memory, fl_ort_texts names, fl_ort_tensor *tensors, size_t inputs, size_t outputs);

void fl_ort_free_values(fl_ort_tensor *tensors, size_t count);
void fl_ort_free_options(OrtSessionOptions *options);
void fl_ort_free_session(OrtSession *session, OrtMemoryInfo *memory);
