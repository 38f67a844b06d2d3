/* The part of CUDA's driver that Triton links to. driver.py answers the calls that matter through `hooks`. */
#include <stdint.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NOT_SUPPORTED = 801 };
enum { MAX_THREADS_PER_BLOCK = 0 }; /* an attribute of a function */

struct {
    int (*load)(void);
    int (*is_on_card)(uint64_t address);
    void (*launch)(const unsigned *shape, void **parameters);
} hooks;

int cuModuleLoadData(uint64_t *module, const void *image) {
    *module = 1;
    return hooks.load();
}

int cuPointerGetAttribute(uint64_t *on_card, int attribute, uint64_t address) {
    *on_card = address;
    return hooks.is_on_card(address) ? SUCCESS : INVALID_VALUE;
}

/* A launch's configuration starts with the grid's three sizes, a program's three, and its shared bytes. */
int cuLaunchKernelEx(const unsigned *configuration, void *function, void **parameters, void **extra) {
    hooks.launch(configuration, parameters);
    return SUCCESS;
}

int cuGetErrorString(int error, const char **text) {
    *text = "refused by ptxrun's driver";
    return SUCCESS;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) {
    *value = attribute == MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return SUCCESS;
}

#define ANSWER(name, type, value) \
    int name(type *result) { *result = value; return SUCCESS; }
ANSWER(cuCtxGetCurrent, uint64_t, 1)
ANSWER(cuModuleGetFunction, uint64_t, 1)
ANSWER(cuDeviceGetAttribute, int, 48 * 1024) /* only shared memory counts: this is what every card grants */
ANSWER(cuDriverGetVersion, int, 0)           /* so torch's own runtime finds no driver, and says nothing */
int cuModuleUnload(void *module) { return SUCCESS; }

#define ABSENT(name) \
    int name(void) { return NOT_SUPPORTED; }
ABSENT(cuCtxGetDevice)
ABSENT(cuCtxGetLimit)
ABSENT(cuCtxSetCurrent)
ABSENT(cuCtxSetLimit)
ABSENT(cuDeviceGet)
ABSENT(cuDevicePrimaryCtxRetain)
ABSENT(cuFuncSetAttribute)
ABSENT(cuFuncSetCacheConfig)
ABSENT(cuStreamIsCapturing)
