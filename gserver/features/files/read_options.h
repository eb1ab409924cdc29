#pragma once

#include <string>

namespace math {
class ThreadPool;
}

namespace gserver {

struct ReadOptions {
  math::ThreadPool& pool;  // it outlives the providers, whose `startPass` and `draw` run on it
  std::string pythonBin = "python3";  // for Parquet
};

}  // namespace gserver
