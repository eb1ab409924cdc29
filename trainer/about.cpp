#include "trainer/about.h"

#include <fmt/core.h>

#include <filesystem>

#include "math/cpu/cpu_device.h"
#include "math/installation.h"
#include "trainer/version.h"

namespace trainer {

const char* helpText() {
  return R"(Usage: paddle_trainer --config=FILE [--flag=value ...]
  --job=train|test|check     what to do (train); check tests the CPU and GPUs
  --config=FILE              Python or .pbtxt (if not given, the model's own)
  --config_args=K=V,...      values for the config's get_config_arg
Training
  --num_passes=N             passes over the data (100)
  --save_dir=DIR             where passes are saved (./output/model)
  --saving_period=N          save every Nth pass and the last; 0: the last (1)
  --save_only_one            delete a saved pass once the next is whole
  --init_model_path=DIR      a saved pass to start from, or to test
  --start_pass=N             resume from pass N-1 in --save_dir
  --log_period=N             batches between progress lines (100)
  --seed=N                   the same seed gives the same model (1)
Testing
  --test_pass=N              test the saved passes from N to --num_passes - 1
  --predict_output_dir=DIR   write the network's outputs to DIR/rank-00000
Devices
  --use_gpu=true|false       demand or forbid a GPU (one is used if present)
  --gpu_backend=cuda|opencl  and --gpu_id=N: which GPU
  --precision=fp32|tf32|bf16 arithmetic of dense products on CUDA (fp32)
  --trainer_count=N          CPU threads (all the cores allowed)
Exit status: 0 done, 1 bad input, 2 machine fault. All flags: --helpfull.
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
                     kProgramAndVersion);
}

}  // namespace trainer
