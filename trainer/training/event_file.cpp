#include "trainer/training/event_file.h"

#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <chrono>

namespace trainer {
namespace {

using Message = google::protobuf::UnknownFieldSet;

// Field numbers of TensorFlow's Event, Summary and Summary.Value.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2 };

// CRC-32C, rotated and offset as TFRecord files store it.
uint32_t maskedChecksum(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
  }
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

template <class Number>
std::string bytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string serialized(const Message& message) {
  std::string bytes;
  message.SerializeToString(&bytes);
  return bytes;
}

std::string stampedRecord(Message& event) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  event.AddFixed64(kWallTime, std::bit_cast<uint64_t>(now.count()));
  const std::string body = serialized(event);
  const std::string length = bytesOf<uint64_t>(body.size());
  return length + bytesOf(maskedChecksum(length)) + body + bytesOf(maskedChecksum(body));
}

}  // namespace

std::string eventFileHeader() {
  Message event;
  event.AddLengthDelimited(kFileVersion, "brain.Event:2");
  return stampedRecord(event);
}

std::string scalarEvent(int64_t step, const std::string& group,
                        std::span<const gserver::Figure> figures) {
  Message summary;
  for (const auto& [name, number] : figures) {
    Message value;
    value.AddLengthDelimited(kTag, group + "/" + name);
    value.AddFixed32(kSimpleValue, std::bit_cast<uint32_t>(static_cast<float>(number)));
    summary.AddLengthDelimited(kValue, serialized(value));
  }
  Message event;
  event.AddVarint(kStep, step);
  event.AddLengthDelimited(kSummary, serialized(summary));
  return stampedRecord(event);
}

std::optional<Event> EventReader::next() {
  constexpr uint64_t kMostBytes = 16 << 20;
  constexpr int64_t kChecksumBytes = sizeof(uint32_t);
  uint64_t length = 0;
  file_.read(reinterpret_cast<char*>(&length), sizeof length);
  if (!file_ || length > kMostBytes) return std::nullopt;
  std::string rest(length + 2 * kChecksumBytes, '\0');
  Message message;
  if (!file_.read(rest.data(), std::ssize(rest)) ||
      !message.ParseFromArray(&rest[kChecksumBytes], static_cast<int>(length))) {
    return std::nullopt;
  }
  Event event{offset_, 0, std::nullopt};
  offset_ += int64_t{sizeof length} + std::ssize(rest);
  for (int i = 0; i < message.field_count(); ++i) {
    using Field = google::protobuf::UnknownField;
    const Field& field = message.field(i);
    if (field.number() == kStep && field.type() == Field::TYPE_VARINT) event.step = field.varint();
    if (field.number() == kWallTime && field.type() == Field::TYPE_FIXED64) {
      event.time = std::bit_cast<double>(field.fixed64());
    }
  }
  return event;
}

}  // namespace trainer
