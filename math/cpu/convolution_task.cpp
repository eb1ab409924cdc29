#include "math/cpu/convolution_task.h"

#include <cblas.h>

#include "math/cpu/convolution_method.h"

namespace math {
namespace {

constexpr double kNanosecondsPerWeight = 0.5;

// What the two tasks of one convolution share.
struct Job {
  explicit Job(const Convolution& given)
      : convolution(given),
        shape(given.shape),
        filtering(shape, given.pass == Convolution::Pass::kImageGradient),
        method(makeWinogradMethod(filtering)),
        groupWeights(shape.taps() * shape.groupChannels() * shape.groupFilters()) {
    if (!method) method = makeDirectMethod(filtering);
  }

  int64_t weights() const { return shape.groups * groupWeights; }
  double weightNanoseconds() const {
    return kNanosecondsPerWeight * static_cast<double>(weights());
  }
  double batchNanoseconds() const {
    constexpr double kPerMultiplyAdd = 0.03;
    return kPerMultiplyAdd * static_cast<double>(convolution.a.rows * shape.positions()) *
           static_cast<double>(weights());
  }

  // One part's rows of one group's channels.
  ImageRows rowsOf(const Addresses& addresses, const View& view, int group, int part,
                   int parts) const {
    const Span rows = partOf(addresses.liveRows(convolution.a), part, parts, 1);
    const int64_t first = rows.begin * view.stride + view.columns / shape.groups * group;
    return {addresses.of<float>(view.buffer, view.offset + first), view.stride, rows.size()};
  }

  Convolution convolution;
  ConvolutionShape shape;
  Filtering filtering;
  std::unique_ptr<ConvolutionMethod> method;
  int64_t groupWeights;
  AlignedFloats handedOn;  // from the first task to the second
};

class JobTask : public CpuTask {
 public:
  explicit JobTask(std::shared_ptr<Job> job) : job_(std::move(job)) {}

 protected:
  std::shared_ptr<Job> job_;
};

class ApplyWeights final : public JobTask {
 public:
  using JobTask::JobTask;
  double nanoseconds() const override { return job_->batchNanoseconds(); }

  void run(const Addresses& addresses, int part, int parts) override {
    const auto& [pass, shape, c, adds, a, b] = job_->convolution;
    for (int group = 0; group < shape.groups; ++group) {
      job_->method->apply(job_->rowsOf(addresses, c, group, part, parts), adds,
                          job_->rowsOf(addresses, a, group, part, parts),
                          job_->handedOn.data() + group * job_->method->packedSize());
    }
  }
};

class PackWeights final : public JobTask {
 public:
  using JobTask::JobTask;
  double nanoseconds() const override { return job_->weightNanoseconds(); }

  std::unique_ptr<CpuTask> divideInto(int /*parts*/) override {
    job_->handedOn.reserve(job_->shape.groups * job_->method->packedSize());
    return std::make_unique<ApplyWeights>(job_);
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const View& weights = job_->convolution.b;
    const int64_t channels = job_->filtering.sourceChannels;
    const Span sources = partOf(job_->shape.groups * channels, part, parts, 1);
    for (int64_t source = sources.begin; source < sources.end; ++source) {
      const int64_t group = source / channels;
      job_->method->pack(
          job_->handedOn.data() + group * job_->method->packedSize(),
          addresses.of<float>(weights.buffer, weights.offset + group * job_->groupWeights),
          static_cast<int>(source % channels));
    }
  }
};

class AddPartialGradients final : public JobTask {
 public:
  AddPartialGradients(std::shared_ptr<Job> job, int count)
      : JobTask(std::move(job)), count_(count) {}
  double nanoseconds() const override { return count_ * job_->weightNanoseconds(); }

  void run(const Addresses& addresses, int part, int parts) override {
    const View& gradient = job_->convolution.c;
    const Span span = partOf(job_->weights(), part, parts, 16);
    float* sums = addresses.of<float>(gradient.buffer, gradient.offset + span.begin);
    if (!job_->convolution.adds) std::fill_n(sums, span.size(), 0.0F);
    for (int i = 0; i < count_; ++i) {
      cblas_saxpy(span.size(), 1, job_->handedOn.data() + i * job_->weights() + span.begin, 1, sums,
                  1);
    }
  }

 private:
  int count_;
};

class SumPartialGradients final : public JobTask {
 public:
  using JobTask::JobTask;
  double nanoseconds() const override { return job_->batchNanoseconds(); }

  std::unique_ptr<CpuTask> divideInto(int parts) override {
    job_->handedOn.reserve(parts * job_->weights());
    return std::make_unique<AddPartialGradients>(job_, parts);
  }

  void run(const Addresses& addresses, int part, int parts) override {
    const auto& [pass, shape, c, adds, a, b] = job_->convolution;
    for (int group = 0; group < shape.groups; ++group) {
      job_->method->sumWeightGradient(
          job_->handedOn.data() + part * job_->weights() + group * job_->groupWeights,
          job_->rowsOf(addresses, a, group, part, parts),
          job_->rowsOf(addresses, b, group, part, parts));
    }
  }
};

}  // namespace

std::unique_ptr<CpuTask> makeConvolutionTask(const Convolution& convolution) {
  auto job = std::make_shared<Job>(convolution);
  if (convolution.pass == Convolution::Pass::kWeightGradient) {
    return std::make_unique<SumPartialGradients>(std::move(job));
  }
  return std::make_unique<PackWeights>(std::move(job));
}

}  // namespace math
