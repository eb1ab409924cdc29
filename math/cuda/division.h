#pragma once

// This file is also compiled by NVRTC, which has no standard headers.
namespace math::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
inline constexpr int kWideColumns = 4;

// How a kernel call is divided into teams. A team of 2^laneShift threads takes one chunk of one
// row, and block b of its chain has the teams from b * teamsPerBlock on.
struct Division {
  int laneShift;
  int chunkColumns;
  int chunksPerRow;
  int teamsPerBlock;
  int firstThread;   // the calls of one stage start on different warps
  bool startsStage;  // it waits for the calls before it
  bool isWide;       // a thread takes kWideColumns at a time
};

// The chains of one launch: chain i has the blocks from starts[i].block to starts[i + 1].block.
struct ChainStart {
  unsigned block;
  int firstItem : 24;  // its first call, or its first argument
  int body : 8;        // in a compiled group, which code it runs
};

}  // namespace math::cuda
