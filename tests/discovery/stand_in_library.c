// Answers the version queries of cudart, cuBLAS, cuBLASLt, cuSPARSE and cuDNN, and nothing else.
static const int kVersion[] = {VERSION};

static int property(int which, int* value) {
  *value = kVersion[which];
  return 0;
}

int cudaRuntimeGetVersion(int* version) {
  *version = kVersion[0] * 1000 + kVersion[1] * 10;
  return 0;
}
int cublasGetProperty(int which, int* value) { return property(which, value); }
int cublasLtGetProperty(int which, int* value) { return property(which, value); }
int cusparseGetProperty(int which, int* value) { return property(which, value); }
int cudnnGetProperty(int which, int* value) { return property(which, value); }
