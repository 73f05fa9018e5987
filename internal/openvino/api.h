// The part of OpenVINO's C API that is used. It is declared here because the
// library is loaded at run time, and conda-forge's package has no headers.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
	int64_t rank;
	int64_t *dims;
} fl_ov_shape;

// Each of these returns NULL, or a message for the caller to free.
char *fl_ov_load(const char *library, const char **version);
// The names are OpenVINO's own, and last as long as the process.
char *fl_ov_devices(char ***names, size_t *count);
// The caller frees the value.
char *fl_ov_property(const char *device, const char *key, char **value);
// With an empty device, it is compiled for the CPU, to run on its callers' threads.
char *fl_ov_compile(const char *model, size_t size, const char *device, const char *precision, const char *streams, const char *cache, void **compiled);
char *fl_ov_new_request(void *compiled, void **request);
char *fl_ov_set_input(void *request, size_t index, int element, int64_t rank, int64_t *dims, void *data);
char *fl_ov_infer(void *request);
// dims has room for FL_OV_MAX_RANK. The data is the request's own, valid until its next call.
char *fl_ov_get_output(void *request, size_t index, int *element, int64_t *rank, int64_t *dims, void **data);
enum { FL_OV_MAX_RANK = 8 };

void fl_ov_free_request(void *request);
void fl_ov_free_compiled(void *compiled);
