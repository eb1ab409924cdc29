// A driver whose cards and failures come from STAND_IN_* environment variables.
#include <stdio.h>
#include <stdlib.h>

static int setting(const char* name, int fallback) {
  const char* text = getenv(name);
  return text ? atoi(text) : fallback;
}

static int answer(int* result, int value) {
  *result = value;
  return 0;
}

static const size_t kTotalBytes = (size_t)16 << 30;

int cuInit(unsigned flags) { return setting("STAND_IN_INIT", (int)flags); }
int cuDriverGetVersion(int* version) { return answer(version, setting("STAND_IN_DRIVER", 13000)); }
int cuDeviceGetCount(int* count) { return answer(count, setting("STAND_IN_CARDS", 1)); }
int cuDeviceGet(int* handle, int card) { return answer(handle, card); }

int cuDeviceGetName(char* name, int size, int card) {
  snprintf(name, size, "Stand-in %c", 'A' + card);
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int card) {
  const int architecture = setting("STAND_IN_ARCHITECTURE", 80);
  if (attribute != 75 && attribute != 76) return 1;
  return answer(value, attribute == 75 ? architecture / 10 : architecture % 10);
}

int cuDeviceTotalMem_v2(size_t* bytes, int card) {
  *bytes = kTotalBytes;
  return 0;
}

int cuMemGetInfo_v2(size_t* available, size_t* total) {
  *available = (size_t)setting("STAND_IN_FREE_MIB", 16000) << 20;
  *total = kTotalBytes;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int card) { return setting("STAND_IN_CONTEXT", 0); }
int cuDevicePrimaryCtxRelease_v2(int card) { return 0; }
int cuCtxPushCurrent_v2(void* context) { return 0; }
int cuCtxPopCurrent_v2(void** context) { return 0; }
