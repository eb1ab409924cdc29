#include "tests/gserver/on_ranks.h"

#include <bit>
#include <cmath>
#include <mutex>

#include "math/cluster/thread_ranks.h"
#include "math/cpu/cpu_device.h"
#include "math/discovery/backend.h"

namespace tests {
namespace {

std::unique_ptr<math::Device> openDevice(const std::string& name, math::ThreadPool& pool) {
  if (name == "cpu") return math::openCpuDevice(pool);
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  math::GpuRequest request;
  request.backend = name;
  return math::findOpenCl(request)->open(0, math::Precision::kFloat32);
}

Values outcomeOf(Harness& harness, const std::vector<SlotType>& slots) {
  std::vector<Batch> batches;
  for (const int samples : {7, 1, 23, 2, 6})
    batches.push_back(randomBatch(slots, samples, samples));
  const gserver::Summary trained = harness.train(batches), tested = harness.test(batches);
  Values outcome = harness.values();
  outcome["predictions"] = harness.predictions;
  for (const gserver::Summary& summary : {trained, tested}) {
    outcome["figures"].push_back(static_cast<float>(summary.samples));
    for (const auto& figure : summary.figures()) {
      outcome["figures"].push_back(static_cast<float>(figure.value));
    }
  }
  for (const auto& [parameter, role, array] : harness.machine->stateArrays()) {
    std::vector<float>& state = outcome[parameter + " " + role];
    state.resize(array.size());
    array.read(0, state);
    if (role != "stepped" && role != "shrunk" && role != "credited") continue;
    for (float& stamp : state) stamp = static_cast<float>(std::bit_cast<int32_t>(stamp));
  }
  return outcome;
}

bool isAbout(float got, float wanted) {
  return std::abs(got - wanted) <= 2e-5F + 2e-4F * std::abs(wanted);
}

}  // namespace

void onRanks(int count, const Harness::Setup& setup,
             const std::function<void(Harness&, math::Communicator&)>& work,
             const std::string& device) {
  math::runThreadRanks(count, [&](math::Communicator& ranks) {
    math::ThreadPool pool(1);
    const auto own = openDevice(device, pool);
    Harness::Setup shared = setup;
    shared.ranks = &ranks;
    Harness harness(*own, pool, shared);
    work(harness, ranks);
  });
}

void expectSameOnRanks(int count, const Harness::Setup& setup, const std::string& device) {
  std::vector<Values> shared(count);
  onRanks(
      count, setup,
      [&](Harness& harness, auto& ranks) {
        shared[ranks.rank()] = outcomeOf(harness, setup.slots);
      },
      device);
  Values alone;
  onRanks(1, setup, [&](Harness& harness, auto&) { alone = outcomeOf(harness, setup.slots); });
  ASSERT_EQ(shared[0].size(), alone.size());
  for (const auto& [name, values] : alone) {
    const std::vector<float>& all = shared[0].at(name);
    ASSERT_EQ(all.size(), values.size()) << name;
    const auto [got, wanted] = std::ranges::mismatch(all, values, isAbout);
    EXPECT_TRUE(got == all.end()) << name << " has " << *got << " for " << *wanted;
  }
  EXPECT_EQ(std::ranges::count(shared, shared[0]), count) << "the ranks disagree";
}

}  // namespace tests
