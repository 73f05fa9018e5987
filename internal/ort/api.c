#define _GNU_SOURCE
#include "api.h"

#include <dlfcn.h>
#include <string.h>

#define DECLARE(place, result, name, parameters) static result(*name) parameters;
FL_ORT_FUNCTIONS(DECLARE)

#define DEFINE(name, value) name = value,
enum { FL_ORT_CONSTANTS(DEFINE) };

static OrtEnv *env;

static char *check(OrtStatus *status) {
	if (!status)
		return NULL;
	char *message = strdup(GetErrorMessage(status));
	ReleaseStatus(status);
	return message;
}

char *fl_ort_preload(const char *library) { return dlopen(library, RTLD_LAZY) ? NULL : strdup(dlerror()); }

char *fl_ort_load(const char *library, const char **version, const char **path, char ***providers, int *count) {
	void *handle = dlopen(library, RTLD_LAZY);
	const fl_ort_base *(*base)(void) = handle ? dlsym(handle, "OrtGetApiBase") : NULL;
	if (!base)
		return strdup(dlerror());
	Dl_info about;
	*path = dladdr(base, &about) ? about.dli_fname : library;
	*version = base()->GetVersionString();
	void *const *table = base()->GetApi(ORT_API_VERSION);
	if (!table)
		return strdup("it is too old: version 1.32 or later is needed");
#define LOAD(place, result, name, parameters) name = table[place];
	FL_ORT_FUNCTIONS(LOAD)
	char *error = check(CreateEnv(ORT_LOGGING_LEVEL_FATAL, "frameloom", &env));
	return error ? error : check(GetAvailableProviders(providers, count));
}

char *fl_ort_new_options(OrtSessionOptions **options) {
	OrtStatus *status = CreateSessionOptions(options);
	if (!status && !(status = SetIntraOpNumThreads(*options, 1)))
		status = SetInterOpNumThreads(*options, 1);
	return check(status);
}

char *fl_ort_configure(OrtSessionOptions *options, const char *key, const char *value) {
	return check(AddSessionConfigEntry(options, key, value));
}

char *fl_ort_add_provider(OrtSessionOptions *options, const char *name, fl_ort_texts keys, fl_ort_texts values, size_t count) {
	OrtStatus *status;
#define APPEND(provider) \
	Ort##provider##ProviderOptionsV2 *own; \
	if ((status = Create##provider##ProviderOptions(&own))) \
		return check(status); \
	if (!(status = Update##provider##ProviderOptions(own, keys, values, count))) \
		status = SessionOptionsAppendExecutionProvider_##provider##_V2(options, own); \
	Release##provider##ProviderOptions(own);
	if (!strcmp(name, "CUDAExecutionProvider")) {
		APPEND(CUDA)
	} else if (!strcmp(name, "TensorrtExecutionProvider")) {
		APPEND(TensorRT)
	} else {
		status = SessionOptionsAppendExecutionProvider(options, name, keys, values, count);
	}
	return check(status);
}

char *fl_ort_new_session(const void *model, size_t size, OrtSessionOptions *options, OrtSession **session) {
	return check(CreateSessionFromArray(env, model, size, options, session));
}

char *fl_ort_uses(OrtSession *session, const char *provider, int *uses) {
	const OrtEpAssignedSubgraph *const *parts;
	size_t count = 0;
	OrtStatus *status = Session_GetEpGraphAssignmentInfo(session, &parts, &count);
	for (size_t i = 0; !status && i < count; i++) {
		const char *name;
		if (!(status = EpAssignedSubgraph_GetEpName(parts[i], &name)) && !strcmp(name, provider))
			*uses = 1;
	}
	return check(status);
}

char *fl_ort_new_memory(const char *name, int ordinal, OrtMemoryInfo **memory) {
	return check(CreateMemoryInfo(name, OrtDeviceAllocator, ordinal, OrtMemTypeDefault, memory));
}

static char *describe(fl_ort_tensor *t) {
	OrtTensorTypeAndShapeInfo *info;
	OrtStatus *status = GetTensorTypeAndShape(t->value, &info);
	if (status)
		return check(status);
	if (!(status = GetTensorElementType(info, &t->element)) && !(status = GetDimensionsCount(info, &t->rank)) &&
		t->rank <= FL_ORT_MAX_RANK && !(status = GetDimensions(info, t->dims, t->rank)))
		status = GetTensorMutableData(t->value, &t->made);
	ReleaseTensorTypeAndShapeInfo(info);
	return status || t->rank <= FL_ORT_MAX_RANK ? check(status) : strdup("an output has too many axes");
}

char *fl_ort_run(OrtSession *session, OrtMemoryInfo *memory, fl_ort_texts names, fl_ort_tensor *tensors, size_t inputs, size_t outputs) {
	size_t count = inputs + outputs;
	OrtValue **values = calloc(count, sizeof *values);
	if (!values)
		return strdup("out of memory");
	char *error = NULL;
	for (size_t i = 0; !error && i < count; i++) {
		fl_ort_tensor *t = &tensors[i];
		if (t->given)
			error = check(CreateTensorWithDataAsOrtValue(memory, (void *)t->address, t->size, t->dims, t->rank, t->element, &values[i]));
	}
	if (!error)
		error = check(Run(session, NULL, names, (const OrtValue *const *)values, inputs, names + inputs, outputs, values + inputs));
	for (size_t i = 0; i < count; i++) {
		tensors[i].value = values[i];
		if (!error && !tensors[i].given)
			error = describe(&tensors[i]);
	}
	free(values);
	return error;
}

void fl_ort_free_values(fl_ort_tensor *tensors, size_t count) {
	for (size_t i = 0; i < count; i++)
		ReleaseValue(tensors[i].value);
}

void fl_ort_free_options(OrtSessionOptions *options) { ReleaseSessionOptions(options); }

void fl_ort_free_session(OrtSession *session, OrtMemoryInfo *memory) {
	ReleaseSession(session);
	ReleaseMemoryInfo(memory);
}
