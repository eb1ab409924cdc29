#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "trainer/processors.h"

namespace binding {

// Sends the log to standard error, unless something else in the process has set it up.
void startLogging();

// What `paddle.init` sets up: the flags, and the device and threads that they ask for.
class Runtime {
 public:
  explicit Runtime(const std::map<std::string, std::string>& flags);

  ~Runtime();

  // A forked process can go on with the CPU, but not with its parent's GPU.
  bool isUsable() const;

  const trainer::Options& options() const { return options_; }
  math::Device& device() const { return *processors_->device; }
  math::ThreadPool& pool() const { return *processors_->pool; }
  // The pool and the device serve one caller at a time.
  std::mutex& turn() { return turn_; }

  // What the command line would draw for this serialised ParameterConfig.
  void drawInitialValues(const std::string& parameter, std::span<float> values) const;

 private:
  trainer::Options options_;
  std::unique_ptr<trainer::Processors> processors_;
  std::mutex turn_;
  int process_;
};

}  // namespace binding
