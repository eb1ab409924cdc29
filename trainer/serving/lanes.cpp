#include "trainer/serving/lanes.h"

#include <pthread.h>

#include <algorithm>

#include "math/cpu/cpu_device.h"

namespace trainer {
namespace {

constexpr size_t kPiecesOfThreadInRound = 8;

// Changes in the child of each fork.
int forksSoFar() {
  static std::atomic<int> forks = 0;
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

struct Lanes::Lane {
  math::ThreadPool pool{1};
  std::unique_ptr<math::Device> cpu;
  std::unique_ptr<TrainedModel> model;
};

// All that does not survive a fork: threads, and what they may have been holding.
struct Lanes::Crew {
  const int forks = forksSoFar();
  std::unique_ptr<math::ThreadPool> poolOfChild;
  std::mutex poolInUse;
  std::shared_ptr<NetworksLock> networks = std::make_shared<NetworksLock>();
  std::mutex idleInUse;
  std::vector<std::unique_ptr<Lane>> idle;

  math::ThreadPool& pool(Processors& first) const {
    return poolOfChild ? *poolOfChild : *first.pool;
  }
};

Lanes::Lanes(Processors& processors, MakeLane makeLane)
    : processors_(processors),
      makeLane_(std::move(makeLane)),
      isHost_(processors.device->traits().isHost),
      crew_(new Crew) {}

Lanes::~Lanes() {
  const Crew* crew = crew_;
  const bool isOurs = crew->forks == forksSoFar();
  // Its threads are the parent's, so they could never be joined.
  if (!isOurs || crew->poolOfChild) std::ignore = processors_.pool.release();
  if (isOurs) delete crew;
}

Lanes::Crew& Lanes::crew() {
  Crew* crew = crew_;
  if (crew->forks == forksSoFar()) return *crew;
  if (!isHost_) {
    throw math::Error("a GPU does not survive a fork; load the model in the process that uses it");
  }
  auto fresh = std::make_unique<Crew>();
  fresh->poolOfChild = std::make_unique<math::ThreadPool>(processors_.pool->shares());
  return crew_.compare_exchange_strong(crew, fresh.get()) ? *fresh.release() : *crew;
}

Delivery Lanes::runInLane(Crew& crew, size_t piece, const Work& work) {
  std::unique_lock turn(crew.poolInUse, std::defer_lock);
  if (!isHost_) turn.lock();
  const auto giveBack = [&](Lane* lane) {
    const std::lock_guard lock(crew.idleInUse);
    crew.idle.emplace_back(lane);
  };
  std::unique_ptr<Lane, decltype(giveBack)> lane(nullptr, giveBack);
  if (const std::lock_guard lock(crew.idleInUse); !crew.idle.empty()) {
    lane.reset(crew.idle.back().release());
    crew.idle.pop_back();
  }
  if (!lane) lane.reset(new Lane);
  if (!lane->model) {
    if (isHost_) lane->cpu = math::openCpuDevice(lane->pool);
    lane->model = isHost_ ? makeLane_(*lane->cpu, lane->pool, crew.networks)
                          : makeLane_(*processors_.device, *processors_.pool, crew.networks);
  }
  return work(*lane->model, piece);
}

void Lanes::run(size_t pieces, const Work& work) {
  Crew& own = crew();
  for (size_t first = 0; first < pieces;) {
    std::unique_lock helpers(own.poolInUse, std::defer_lock);
    if (count() == 1 || pieces - first == 1 || !helpers.try_lock()) {
      runInLane(own, first++, work)();
      continue;
    }
    std::vector<Delivery> round(std::min(pieces - first, count() * kPiecesOfThreadInRound));
    own.pool(processors_).forEachInTurn(static_cast<int>(round.size()), [&](int64_t i) {
      try {
        round[i] = runInLane(own, first + i, work);
      } catch (...) {
        round[i] = [failure = std::current_exception()] { std::rethrow_exception(failure); };
      }
    });
    helpers.unlock();
    for (const Delivery& deliver : round) deliver();
    first += round.size();
  }
}

void Lanes::withPool(const std::function<void(math::ThreadPool&)>& work) {
  Crew& own = crew();
  const std::lock_guard lock(own.poolInUse);
  work(own.pool(processors_));
}

}  // namespace trainer
