#pragma once

#include <array>
#include <functional>
#include <vector>

#include "gserver/layers/sequence/spans.h"

// A serial kernel as TableProgram::add takes it: its handle, and the function itself.
#define PADDLE_TABLE_KERNEL(name) kernels::name, math::dialect::declared::name

namespace gserver {

// Makes the tables of a new sequence structure with serial kernels. A kernel whose inputs are all
// known on the host runs there, as a batch is planned. Any other runs on the device; the tables and
// counts that it writes then stay there, and the host gives only an upper bound for each count.
class TableProgram {
 public:
  // What a kernel reads or writes: a table, a count, or the ids or values of a signal.
  struct Operand {
    Operand() = default;
    Operand(Table own) : table(own) {}           // NOLINT(google-explicit-constructor)
    Operand(Extent own) : count(own) {}          // NOLINT(google-explicit-constructor)
    Operand(const Signal* own) : signal(own) {}  // NOLINT(google-explicit-constructor)
    Table table = Table::kNone;
    Extent count = Extent::kNone;
    const Signal* signal = nullptr;
  };
  // Says what is wrong with a span, given the rest of the kernel's `fault`.
  using Complaint = std::string (*)(float a, float b, float available);

  // `inputs` are all that its kernels read and do not write themselves.
  TableProgram(LayerSetup& setup, std::initializer_list<Operand> inputs, Complaint complaint = {});

  bool runsOnDevice() const { return runsOnDevice_; }
  // For what it writes. `most` gives the upper bound for a batch.
  Extent addExtent(std::function<int64_t(const BatchPlan&)> most);
  Table addStarts(Extent spans);
  Table addColumn(Extent rows);

  // Pass an empty Operand for the kernel's `fault`.
  template <class... Parameters>
  void add(math::Kernel<void(math::dialect::Work, Parameters...)> kernel,
           void (*function)(math::dialect::Work, Parameters...),
           std::conditional_t<std::is_arithmetic_v<Parameters>, Parameters, Operand>... arguments) {
    if (runsOnDevice_) {
      onDevice_.push_back([=](const DeviceCall& call) {
        call.step.launch(kernel, call.domain, call.template bind<Parameters>(arguments)...);
      });
    } else {
      onHost_.push_back([=](HostCall& call) {
        function({0, 0, 1, 1, 1, 1}, call.template bind<Parameters>(arguments)...);
      });
    }
  }

  // The layer passes these on.
  void plan(BatchPlan& plan) const;
  void record(Step& step) const;
  void inspect(const BatchResults& results) const;

 private:
  static constexpr int kFaultWords = 4;

  // Each gives a kernel's parameter the argument that its type calls for.
  struct HostCall {
    template <class Parameter>
    Parameter bind(const auto& argument) {
      if constexpr (std::is_arithmetic_v<Parameter>) {
        return argument;
      } else if constexpr (std::is_same_v<Parameter, math::dialect::OutAny>) {
        return {{fault.data(), kFaultWords, 0}};
      } else if constexpr (std::is_same_v<Parameter, math::dialect::InAny>) {
        return {values(argument)};
      } else {
        return {{ints(argument, std::is_same_v<Parameter, math::dialect::IdsOutAny>), 1, 0}};
      }
    }
    math::dialect::Floats values(const Operand& operand) const;
    int* ints(const Operand& operand, bool isWritten);
    void fitToCount(Table table) const;

    const Schema& schema;
    BatchPlan& plan;
    std::array<float, kFaultWords> fault = {};
    std::array<Operand, math::kMostOperands> written = {};
    std::array<int, math::kMostOperands> counts = {};
    size_t bound = 0;
  };
  struct DeviceCall {
    template <class Parameter>
    math::HostArgument<Parameter> bind(const auto& argument) const {
      if constexpr (std::is_arithmetic_v<Parameter>) {
        return argument;
      } else if constexpr (std::is_same_v<Parameter, math::dialect::OutAny>) {
        return update(fault);
      } else if constexpr (std::is_same_v<Parameter, math::dialect::IdsOutAny>) {
        return argument.table != Table::kNone ? update(view(argument))
                                              : step.toCount(argument.count);
      } else {
        return view(argument);
      }
    }
    View view(const Operand& operand) const;

    Step& step;
    View domain;
    View fault;
  };
  struct Bound {
    Extent extent;
    std::function<int64_t(const BatchPlan&)> most;
    // A later reader may merge two counts of the device. These are its value before and after.
    Result earlier = Result::kNone;
    Result own = Result::kNone;
  };

  bool overwrites(const Bound& bound) const;
  void refuseIfFaulty(std::span<const float> fault) const;

  Schema& schema_;
  std::string layerName_;
  Complaint complaint_;
  bool runsOnDevice_;
  Extent oneRow_ = Extent::kNone;
  Result fault_ = Result::kNone;
  std::vector<Bound> bounds_;
  std::vector<std::function<void(HostCall&)>> onHost_;
  std::vector<std::function<void(const DeviceCall&)>> onDevice_;
};

}  // namespace gserver
