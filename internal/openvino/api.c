#include "api.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
	const char *build, *description;
} version_t;

typedef struct {
	char **names;
	size_t count;
} devices_t;

#define FUNCTIONS(X) \
	X(int, ov_get_openvino_version, (version_t *)) \
	X(const char *, ov_get_last_err_msg, (void)) \
	X(int, ov_core_create, (void **)) \
	X(int, ov_core_get_available_devices, (void *, devices_t *)) \
	X(int, ov_core_get_property, (void *, const char *, const char *, char **)) \
	X(void, ov_free, (const char *)) \
	X(int, ov_core_read_model_from_memory_buffer, (void *, const char *, size_t, void *, void **)) \
	X(int, ov_core_compile_model, (void *, void *, const char *, size_t, void **, ...)) \
	X(void, ov_model_free, (void *)) \
	X(int, ov_compiled_model_create_infer_request, (void *, void **)) \
	X(void, ov_compiled_model_free, (void *)) \
	X(int, ov_infer_request_set_input_tensor_by_index, (void *, size_t, void *)) \
	X(int, ov_infer_request_get_output_tensor_by_index, (void *, size_t, void **)) \
	X(int, ov_infer_request_infer, (void *)) \
	X(void, ov_infer_request_free, (void *)) \
	X(int, ov_tensor_create_from_host_ptr, (int, fl_ov_shape, void *, void **)) \
	X(int, ov_tensor_get_element_type, (void *, int *)) \
	X(int, ov_tensor_get_shape, (void *, fl_ov_shape *)) \
	X(int, ov_tensor_data, (void *, void **)) \
	X(void, ov_tensor_free, (void *)) \
	X(int, ov_shape_free, (fl_ov_shape *))

#define DECLARE(result, name, parameters) static result(*name) parameters;
FUNCTIONS(DECLARE)

static void *core;

static char *check(int status) {
	if (status == 0)
		return NULL;
	const char *message = ov_get_last_err_msg();
	return strdup(message ? message : "unknown error");
}

char *fl_ov_load(const char *library, const char **version) {
	void *handle = dlopen(library, RTLD_LAZY);
	if (!handle)
		return strdup(dlerror());
#define LOAD(result, name, parameters) \
	if (!(name = dlsym(handle, #name))) \
		return strdup(dlerror());
	FUNCTIONS(LOAD)

	version_t about = {0};
	char *error = check(ov_get_openvino_version(&about));
	*version = about.build;
	return error ? error : check(ov_core_create(&core));
}

char *fl_ov_devices(char ***names, size_t *count) {
	devices_t devices = {0};
	char *error = check(ov_core_get_available_devices(core, &devices));
	*names = devices.names;
	*count = devices.count;
	return error;
}

char *fl_ov_property(const char *device, const char *key, char **value) {
	char *own;
	char *error = check(ov_core_get_property(core, device, key, &own));
	if (!error) {
		*value = strdup(own);
		ov_free(own);
	}
	return error;
}

char *fl_ov_compile(const char *text, size_t size, const char *device, const char *precision, const char *streams, const char *cache, void **compiled) {
	void *model;
	char *error = check(ov_core_read_model_from_memory_buffer(core, text, size, NULL, &model));
	if (error)
		return error;
	if (*device)
		error = check(ov_core_compile_model(core, model, device, 6, compiled,
			"INFERENCE_PRECISION_HINT", precision, "PERFORMANCE_HINT", "LATENCY", "CACHE_DIR", cache));
	else // As many threads as streams: each call then has one thread, and nothing spins.
		error = check(ov_core_compile_model(core, model, "CPU", 12, compiled,
			"INFERENCE_PRECISION_HINT", precision, "NUM_STREAMS", streams, "INFERENCE_NUM_THREADS", streams,
			"ENABLE_CPU_PINNING", "NO", "ENABLE_HYPER_THREADING", "YES", "CACHE_DIR", cache));
	ov_model_free(model);
	return error;
}

char *fl_ov_new_request(void *compiled, void **request) {
	return check(ov_compiled_model_create_infer_request(compiled, request));
}

char *fl_ov_set_input(void *request, size_t index, int element, int64_t rank, int64_t *dims, void *data) {
	void *tensor;
	char *error = check(ov_tensor_create_from_host_ptr(element, (fl_ov_shape){rank, dims}, data, &tensor));
	if (error)
		return error;
	error = check(ov_infer_request_set_input_tensor_by_index(request, index, tensor));
	ov_tensor_free(tensor);
	return error;
}

// The call runs on the caller's thread, to which OpenVINO ties one of its streams.
char *fl_ov_infer(void *request) { return check(ov_infer_request_infer(request)); }

char *fl_ov_get_output(void *request, size_t index, int *element, int64_t *rank, int64_t *dims, void **data) {
	void *tensor;
	char *error = check(ov_infer_request_get_output_tensor_by_index(request, index, &tensor));
	if (error)
		return error;
	fl_ov_shape shape = {0};
	if (!(error = check(ov_tensor_get_shape(tensor, &shape)))) {
		if (shape.rank > FL_OV_MAX_RANK)
			error = strdup("an output has too many axes");
		else
			memcpy(dims, shape.dims, (*rank = shape.rank) * sizeof *dims);
		ov_shape_free(&shape);
	}
	if (!error && !(error = check(ov_tensor_get_element_type(tensor, element))))
		error = check(ov_tensor_data(tensor, data));
	ov_tensor_free(tensor);
	return error;
}

void fl_ov_free_request(void *request) { ov_infer_request_free(request); }
void fl_ov_free_compiled(void *compiled) { ov_compiled_model_free(compiled); }
