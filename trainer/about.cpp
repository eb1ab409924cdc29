#include "trainer/about.h"

#include <fmt/core.h>

#include <filesystem>

#include "math/cpu/cpu_device.h"
#include "math/installation.h"
#include "math/release.h"

namespace trainer {

const char* helpText() {
  return R"(Usage: paddle_trainer --config=FILE [--config_args=K=V,...] [--flag=value ...]
  --job=train|test|time|checkgrad|check   (train); `paddle help` has the others
Training
  --num_passes=N             passes over the data, unless it stops early (100)
  --save_dir=DIR             for models, metrics and events (./output/model)
  --saving_period=N          save every Nth pass and the last; 0: the last (1)
  --resume                   carry on from the newest checkpoint, if any
  --save_only_one            delete a saved pass once the next is whole
  --init_model_path=MODEL    a folder or merged model to start from, or to test
  --start_pass=N             resume from pass N-1 in --save_dir
  --log_period=N             batches between progress lines (100)
  --seed=N                   the same seed gives the same model (1)
Testing (without --config, the model's own is used)
  --test_pass=N              test the saved passes from N to --num_passes - 1
  --predict_output_dir=DIR   write the network's outputs to DIR/rank-00000
paddle predict, recommend, embeddings: --model=DIR [--output=FILE] and
  --input=FILE               the rows to predict; --feature=NAME: whose vectors
  --users=A,B --top_k=N      whom to recommend for (all), and how many (10)
Devices
  --use_gpu=true|false       demand or forbid a GPU (one is used if present)
  --gpu_backend=cuda|opencl  and --gpu_id=N: which GPU
  --precision=fp32|tf32|bf16 arithmetic of dense products on CUDA (fp32)
  --trainer_count=N          CPU threads (all cores), or GPUs if one is demanded
Exit status: 0 done, 1 bad input, 2 machine fault, 4 signal. More: --helpfull.
)";
}

std::string versionText() {
  const auto hasPlugin = [](const char* name) { return exists(math::resourceDirectory() / name); };
  const auto onOff = [](bool on) { return on ? "ON" : "OFF"; };
  // Scripts parse the original's lines, so they come first.
  return fmt::format(R"(PaddlePaddle 0.11.0, compiled with
    with_avx: {}
    with_gpu: {}
    with_mkl: OFF
    with_mkldnn: OFF
    with_double: OFF
    with_python: ON
    with_rdma: OFF
    with_timer: OFF
This is {}, an independent reimplementation of that release.
)",
                     onOff(math::cpuVectorLevel().starts_with("AVX")),
                     onOff(hasPlugin("libpaddle_cuda.so") || hasPlugin("libpaddle_opencl.so")),
                     math::kProgramAndVersion);
}

}  // namespace trainer
