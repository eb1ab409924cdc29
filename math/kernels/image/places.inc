// Where in an image a column lies, and where a window does.

enum { kMostExactPlaces = 1 << 24 };  // that a float can tell apart

FORMULA int lesserIndex(int a, int b) { return a < b ? a : b; }
FORMULA int greaterIndex(int a, int b) { return a > b ? a : b; }

// Assigns or adds one element that no other lane touches.
FORMULA void putPixel(Floats m, int row, int column, float value) {
  const Offset index = (Offset)row * m.stride + column;
  m.data[index] = m.adds ? m.data[index] + value : value;
}

// One row of an operand, as row 0.
FORMULA Floats ownRowOf(Work w, Floats m) {
  if (present(m)) m.data += (Offset)w.row * m.stride;
  return m;
}

typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  int column;
  int channel;
  int y;
  int x;
} PixelPlace;

FORMULA PixelPlace pixelPlaceOf(int column, int height, int width) {
  const int line = column / width;
  const PixelPlace p = {column, line / height, line % height, column % width};
  return p;
}

// It divides only for a step past the next line.
FORMULA PixelPlace pixelPlaceAfter(PixelPlace p, int step, int height, int width) {
  p.column += step;
  p.x += step;
  if (p.x < width) return p;
  p.x -= width;
  if (p.x >= width) return pixelPlaceOf(p.column, height, width);
  if (++p.y < height) return p;
  p.y = 0;
  ++p.channel;
  return p;
}

// The lane's columns one by one, as places in planes of the given size.
#define EACH_PIXEL(p, height, width)                                            \
  for (PixelPlace p = pixelPlaceOf(w.first, height, width); (p).column < w.end; \
       (p) = pixelPlaceAfter(p, w.step, height, width))

// The part of a lane's share from column `first` to the end of that column's plane.
FORMULA Work shareOfPlane(Work whole, int first, int pixels) {
  whole.end = first + lesserIndex(pixels - first % pixels, whole.end - first);
  whole.first = first;
  return whole;
}

FORMULA int columnPastShare(Work w) {
  return w.first + (w.end - w.first + w.step - 1) / w.step * w.step;
}

// Makes `w` the lane's share of each plane in turn, so that EACH_COLUMN stays within a channel.
#define EACH_PLANE(whole, pixels)                                                  \
  for (Work w = shareOfPlane(whole, (whole).first, pixels); w.first < (whole).end; \
       w = shareOfPlane(whole, columnPastShare(w), pixels))

FORMULA Work shareOfLine(Work whole, PixelPlace p, int width) {
  whole.first = p.column;
  whole.end = lesserIndex(p.column - p.x + width, whole.end);
  return whole;
}

// The first place of a lane's share of each line in turn.
#define EACH_LINE(p, whole, height, width)                                                  \
  for (PixelPlace p = pixelPlaceOf((whole).first, height, width); (p).column < (whole).end; \
       (p) = pixelPlaceAfter(p, columnPastShare(shareOfLine(whole, p, width)) - (p).column, \
                             height, width))

// The part of a share from column `begin` to before `end`.
FORMULA Work shareBetween(Work w, int begin, int end) {
  Work before = w;
  before.end = greaterIndex(lesserIndex(begin, w.end), w.first);
  w.first = columnPastShare(before);
  w.end = lesserIndex(end, w.end);
  return w;
}

// The same share, with its columns counted from `start`.
FORMULA Work shareFrom(Work w, int start) {
  w.first -= start;
  w.end -= start;
  return w;
}

FORMULA void putZeroShare(Work w, Floats y) {
  EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
}

// Every `period`-th column of a share has the same place in a line of that length, so what follows
// from the place can be found once, for the first period, and used for each repeat.
FORMULA Work firstPeriodOf(Work w, int period) {
  if ((Offset)period * w.step < w.end - w.first) w.end = w.first + period * w.step;
  return w;
}

// `source` moves by `sourcePeriod` for each period.
#define EACH_REPEAT(c, source, whole, first, period, firstSource, sourcePeriod) \
  for (Offset c = (first), source = (firstSource); (c) < (whole).end;           \
       (c) += (Offset)(period) * (whole).step, (source) += (Offset)(sourcePeriod) * (whole).step)

// The columns of as many lines as stay in the nearest cache while EACH_REPEAT goes down them.
FORMULA int bandOfLines(Work w, int width) { return lesserIndex(w.columns / width, 32) * width; }

// Planes of one pixel are taken all at once, since their channels are then the columns.
#define EACH_CHANNEL(whole, pixels) EACH_PLANE(whole, (pixels) == 1 ? (whole).columns : (pixels))

FORMULA Real ofChannel(Floats values, int channel, int pixels, Column c) {
  if (pixels == 1) return load(values, 0, c);
  return at(values, 0, channel);
}

// As math::Slide.
typedef struct {  // NOLINT(modernize-use-using)
  int size;
  int window;
  int stride;
  int padding;
  int dilation;
  int positions;
} WindowAxis;

// A kernel takes few numbers, so the last three hold one for each axis: see math/windows.h.
#define WINDOW_NUMBERS                                                                     \
  int height, int width, int positionsDown, int positionsAcross, int windows, int strides, \
      int paddings

FORMULA int halfOfPair(int pair, int shift) { return (int)(((Bits)pair >> shift) & 0xffffU); }

#define WINDOW_AXIS(size, positions, dilations, shift)                                         \
  {                                                                                            \
    size, halfOfPair(windows, shift), halfOfPair(strides, shift), halfOfPair(paddings, shift), \
        halfOfPair(dilations, shift), positions                                                \
  }
#define DILATED_WINDOW_AXES(dilations)                                       \
  const WindowAxis down = WINDOW_AXIS(height, positionsDown, dilations, 16); \
  const WindowAxis across = WINDOW_AXIS(width, positionsAcross, dilations, 0)
#define WINDOW_AXES DILATED_WINDOW_AXES(0x10001)

FORMULA int pixelUnderTap(WindowAxis axis, int position, int tap) {
  return position * axis.stride - axis.padding + tap * axis.dilation;
}

FORMULA bool isOnAxis(int pixel, int size) { return (Bits)pixel < (Bits)size; }

// The position that puts a tap on a pixel, or -1.
FORMULA int positionOfTap(WindowAxis axis, int pixel, int tap) {
  const int distance = pixel + axis.padding - tap * axis.dilation;
  const int position = distance / axis.stride;
  return position * axis.stride == distance && isOnAxis(position, axis.positions) ? position : -1;
}

// Zero outside the image.
FORMULA float pixelOrZero(Floats m, int row, int channel, int y, int x, int height, int width) {
  if (!isOnAxis(y, height) || !isOnAxis(x, width)) return 0.0f;
  return at(m, row, (channel * height + y) * width + x);
}
