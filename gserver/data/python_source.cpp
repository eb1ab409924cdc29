#include "gserver/data/python_source.h"

#include <glog/logging.h>

#include <algorithm>

#include "gserver/data/held_out_choice.h"
#include "math/error.h"

namespace gserver {
namespace {

constexpr int64_t kMostWarnings = 10;

Reply::Place placeOf(const Reply& reply, int64_t position) {
  const auto& origin =
      *std::prev(std::ranges::upper_bound(reply.origins, position, {}, &Reply::Origin::position));
  return {origin.place.entry, origin.place.sample + position - origin.position};
}

}  // namespace

std::string entitle(std::string_view title, std::string_view text) {
  return fmt::format("{}:{}{}", title, text.starts_with('\n') ? "" : " ", text);
}

bool PythonSource::Share::has(Reply::Place place) const {
  const HeldOutChoice choice{heldOutFraction, randomBits(seed, place.entry)};
  return choice.has(place.sample - 1) == givesHeldOut;
}

PythonSource::PythonSource(std::unique_ptr<ReplyStream> replies, Description description)
    : replies_(std::move(replies)), description_(std::move(description)) {
  limitIds(std::vector<IdLimit>(description_.slots.size()));
}

void PythonSource::limitIds(const std::vector<IdLimit>& limits) {
  checkers_.clear();
  for (size_t slot = 0; slot < description_.slots.size(); ++slot) {
    checkers_.emplace_back(description_.slots[slot], limits.at(slot), description_.refusesRepeats);
  }
}

void PythonSource::start(std::optional<uint64_t> mixingSeed) {
  replies_->start(mixingSeed);
  dropped_ = 0;
}

bool PythonSource::read(SampleTable& table, ReadAhead ahead) {
  Reply reply = replies_->next(ahead);
  const Reply::Header& header = reply.header;
  const size_t first = table.size();
  table.append(reply.chunk, header.samples);
  checkSamples(reply, table, first);
  switch (header.outcome) {
    case Reply::Outcome::kMore:
      break;
    case Reply::Outcome::kBadSample:
      reject(header.trouble, header.slot, reply.text);
      break;
    case Reply::Outcome::kHugeId:
      reject(header.trouble, header.slot, checkers_.at(header.slot).describeBadId(reply.text));
      break;
    case Reply::Outcome::kFailure:
      throw math::Error("{}", locate(header.trouble, reply.text));
    case Reply::Outcome::kEnd:
      if (dropped_ > kMostWarnings) {
        LOG(WARNING) << description_.title << ": dropped " << dropped_ << " bad samples in all";
      }
      return false;
  }
  return true;
}

void PythonSource::checkSamples(const Reply& reply, SampleTable& table, size_t first) {
  std::vector<int> suspects;
  for (int slot = 0; slot < std::ssize(checkers_); ++slot) {
    if (!checkers_[slot].passesAll(table, first)) suspects.push_back(slot);
  }
  const auto isGood = [&](size_t sample) {
    const auto place = [&] { return placeOf(reply, static_cast<int64_t>(sample - first)); };
    const Share& share = description_.share;
    if (share.heldOutFraction > 0 && !share.has(place())) return false;
    for (const int slot : suspects) {
      SlotChecker& checker = checkers_[slot];
      if (const auto fault = checker.findFault(table.run(checker.slot(), sample))) {
        reject(place(), slot, *fault);
        return false;
      }
    }
    return true;
  };
  std::vector<SampleNumber> good;
  good.reserve(table.size() - first);
  for (size_t sample = first; sample < table.size(); ++sample) {
    if (isGood(sample)) good.push_back(static_cast<SampleNumber>(sample));
  }
  if (first + good.size() < table.size()) table.keep(first, good);
}

// Throws, unless bad samples are dropped.
void PythonSource::reject(Reply::Place place, int64_t slot, const std::string& fault) {
  const std::string message = locate(
      place,
      slot < 0 ? fault : fmt::format("slot \"{}\" {}", description_.slots.at(slot).name, fault));
  if (!description_.dropsBadSamples) throw math::Error("{}", message);
  if (++dropped_ <= kMostWarnings) LOG(WARNING) << message << "; dropping the sample";
}

std::string PythonSource::locate(Reply::Place place, const std::string& text) const {
  if (place.sample == 0 || place.entry >= std::ssize(description_.entries)) {
    return entitle(description_.title, text);
  }
  return entitle(fmt::format("{}, file \"{}\", sample {}", description_.title,
                             description_.entries[place.entry], place.sample),
                 text);
}

}  // namespace gserver
