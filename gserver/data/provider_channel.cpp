#include "gserver/data/provider_channel.h"

#include <fmt/core.h>

#include <algorithm>

namespace gserver {

void ProviderChannel::tell(int source, std::string_view verb, std::string_view fields) {
  // If the child has died, the next reply says so.
  process_.send(fmt::format("{{\"source\":{},\"verb\":\"{}\"{}}}\n", source, verb, fields));
}

void ProviderChannel::ask(int source, std::string_view verb, std::string_view fields) {
  tell(source, verb, fields);
  askers_.push_back(source);
}

size_t ProviderChannel::owed(int source) const {
  return received_[source].size() + std::ranges::count(askers_, source);
}

Reply ProviderChannel::take(int source) {
  while (received_[source].empty()) {
    received_[askers_.front()].push_back(receive());
    askers_.pop_front();
  }
  Reply reply = std::move(received_[source].front());
  received_[source].pop_front();
  return reply;
}

Reply ProviderChannel::receive() {
  if (!death_.empty()) return deathAt({});
  const auto fill = [&](auto& items, int64_t count) {
    items.resize(count);
    return process_.receive(std::as_writable_bytes(std::span(items)));
  };
  Reply reply;
  Reply::Header& header = reply.header;
  if (process_.receive(std::as_writable_bytes(std::span(&header, 1))) &&
      fill(reply.origins, header.origins) && fill(reply.chunk, header.words) &&
      fill(reply.text, header.textBytes)) {
    return reply;
  }

  death_ = "its Python process " + process_.stop().describe();
  std::array<Reply::Place, kSources> latest;
  process_.readNotes(std::as_writable_bytes(std::span(latest)));
  const auto [entry, sample] = latest[askers_.front()];
  return deathAt({entry, sample + 1});
}

Reply ProviderChannel::deathAt(Reply::Place place) const {
  Reply reply;
  reply.header.outcome = Reply::Outcome::kFailure;
  reply.header.trouble = place;
  reply.text = death_;
  return reply;
}

}  // namespace gserver
