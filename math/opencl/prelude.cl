// What the shared kernels need from OpenCL C 1.2. It mirrors kernels/types.h and host_support.h.
#define FORMULA static inline
#define KERNEL FORMULA void
#define MAYBE_UNUSED
#define PREFETCHES 0
#define OVERLAPPED

typedef long Offset;
typedef uint Bits;

typedef struct {
  __global float* data;
  int stride;
  int adds;
} Floats;
typedef Floats In, Out, InAny, OutAny;

typedef struct {
  __global int* data;
  int stride;
  int adds;
} Ints;
typedef Ints Ids, IdsOut, IdsOutAny;

typedef struct {
  int row;
  int first;
  int end;
  int step;
  int rows;
  int columns;
  __local float* lanes;  // one for each lane of the row, which is a whole work-group
} Work;

FORMULA float asFloat(int bits) { return as_float(bits); }
FORMULA void prefetchRow(Floats m, int row, int columns, bool toWrite) {}

FORMULA void syncLanes(Work w) { barrier(CLK_GLOBAL_MEM_FENCE); }

FORMULA void shareWithLanes(Work w, float x) {
  barrier(CLK_LOCAL_MEM_FENCE);
  w.lanes[w.first] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
}

FORMULA float sumLanes(Work w, float x) {
  shareWithLanes(w, x);
  float sum = 0.0f;
  for (int lane = 0; lane < w.step; ++lane) sum += w.lanes[lane];
  return sum;
}

FORMULA float maxLanes(Work w, float x) {
  shareWithLanes(w, x);
  for (int lane = 0; lane < w.step; ++lane) x = fmax(x, w.lanes[lane]);
  return x;
}

// See host_atomics.h. OpenCL 1.2 has atomics of 32 bits only.
FORMULA int bitsOf(float x) { return as_int(x); }

FORMULA int raiseId(Ints m, int row, int value) {
  return atomic_max(m.data + (Offset)row * m.stride, value);
}

FORMULA int takeNumber(Ints counter) { return atomic_inc(counter.data); }

FORMULA void addToPair(Ints m, int row, int column, Offset x) {
  __global Bits* pair = (__global Bits*)m.data + (Offset)row * m.stride + column;
  const Bits before = atomic_add(pair, (Bits)x);
  atomic_add(pair + 1, (Bits)(x >> 32) + (before + (Bits)x < before ? 1U : 0U));
}

// A work-item for each element.
FORMULA Work workOnElement(int rows, int live, int columns) {
  const size_t element = get_global_id(0);
  const int row = (int)min(element / columns, (size_t)rows);
  const int column = (int)(element % columns);
  const Work w = {row, column, column + 1, columns, live, columns, 0};
  return w;
}

// A work-group for each row.
FORMULA Work workOnRow(int live, int columns, __local float* lanes) {
  const Work w = {(int)get_group_id(0),
                  (int)get_local_id(0),
                  columns,
                  (int)get_local_size(0),
                  live,
                  columns,
                  lanes};
  return w;
}

FORMULA void clearPadding(Work w, __global float* elements, int stride, int columns) {
  for (int c = w.first; c < columns; c += w.step) elements[(Offset)w.row * stride + c] = 0.0f;
}
