#pragma once

#include <string>
#include <vector>

#include "gserver/features/table_data.h"
#include "math/thread_pool.h"
#include "tests/data/provider_fixture.h"

namespace gserver {

using Texts = std::vector<std::string>;

// Has a cache folder of its own, in the scratch folder.
class Tables : public InScratchFolder {
 protected:
  Tables();

  // `tables` is the text of a TablesConfig, and `rest` that of other fields of a TrainerConfig.
  std::unique_ptr<TableData> load(const std::string& tables, const std::string& rest = "",
                                  math::ThreadPool* pool = nullptr);

  // A text for each sample. Slots are joined by " ; ", steps by " / ", and entries by spaces. Ids
  // are shown as their keys, where they have any.
  static Texts show(DataProvider& provider, const FeatureSet& features, const Texts& slots,
                    int64_t batchSize = 7, uint64_t seed = 1);
  static Texts show(const TableData& data, DataPart part, const Texts& slots);
  // The rows of a file that is to be predicted.
  Texts showInput(const std::string& file, const FeatureSet& features, const Texts& slots);

  math::ThreadPool pool_{1};
  TableOptions options_{{pool_}};
};

}  // namespace gserver
