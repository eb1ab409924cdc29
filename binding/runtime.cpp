#include "binding/runtime.h"

#include <glog/logging.h>
#include <unistd.h>

#include <tuple>

#include "gserver/parameters/initial_values.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "proto/ParameterConfig.pb.h"
#include "trainer/script_flags.h"

namespace binding {
namespace {

class BorrowedBuffer final : public math::Buffer {
 public:
  explicit BorrowedBuffer(void* address) : address_(address) {}
  void* handle() const override { return address_; }

 private:
  void* address_;
};

}  // namespace

void startLogging() {
  if (google::IsGoogleLoggingInitialized()) return;
  FLAGS_logtostderr = true;
  google::InitGoogleLogging("paddle");
}

Runtime::Runtime(const std::map<std::string, std::string>& flags)
    : options_(trainer::parseScriptFlags(flags)), process_(getpid()) {
  if (options_.device.gpus > 1) {
    throw math::Error(
        "trainer_count={0} asks for {0} GPUs, but a script runs on one GPU. Leave it out, pass "
        "use_gpu=False for {0} threads, or train a config with `paddle train --trainer_count={0}`",
        options_.device.gpus);
  }
  processors_ = std::make_unique<trainer::Processors>(options_.device);
}

// A forked process has none of the threads that the pool would wait for.
Runtime::~Runtime() {
  if (getpid() != process_) std::ignore = processors_.release();
}

bool Runtime::isUsable() const { return device().traits().isHost || getpid() == process_; }

void Runtime::drawInitialValues(const std::string& parameter, std::span<float> values) const {
  paddle::ParameterConfig config;
  if (!config.ParseFromString(parameter)) throw math::Error("a parameter's config is damaged");
  const BorrowedBuffer buffer(values.data());
  const auto size = std::ssize(values);
  gserver::drawInitialValues({*math::openCpuDevice(pool()), {&buffer, 0, 1, size, size}}, config,
                             options_.seed, pool());
}

}  // namespace binding
