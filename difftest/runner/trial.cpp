#include "difftest/runner/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "difftest/compare.h"
#include "difftest/peer.h"
#include "difftest/runner/guarded.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

/// Launches alternate between them, so that no result can depend on either. The second is a NaN,
/// which shows even when it is multiplied by zero.
constexpr std::array<unsigned char, 2> kPoisons = {kPoison, 0xFF};

constexpr int kWarmUpCalls = 3;
constexpr int kMinTimedCalls = 5;
constexpr int kMaxTimedCalls = 200;
constexpr int kMaxRestoredCalls = 15;
constexpr double kTimingMilliseconds = 30;

static_assert(static_cast<int>(ir::Type::F64) == CROQ_F64, "croq_type mirrors ir::Type");

/// A kernel with its arguments on the device.
class Trial {
 public:
  Trial(const Task& task, const croq_kernel& kernel, Device& device, InputMaker& maker,
        Watchdog& watchdog)
      : task_(task), kernel_(kernel), device_(device), watchdog_(watchdog) {
    for (const Input& input : task.work.inputs) {
      croq_value& value = arguments_.emplace_back();
      std::memset(&value, 0, sizeof value);
      if (input.kind == Input::Kind::Scalar) {
        value.integer = static_cast<int64_t>(input.bits);
        continue;
      }
      const interp::Tensor tensor = maker.tensor(input, task.work.scenario);
      Parameter& parameter = parameters_.emplace_back(
          Parameter{static_cast<int>(arguments_.size()) - 1, tensor,
                    std::make_unique<GuardedBuffer>(device, tensor.bytes())});
      value.tensor = {parameter.buffer->data(), static_cast<int32_t>(input.type),
                      static_cast<int32_t>(input.shape.size())};
      std::copy_n(input.shape.begin(), std::min<size_t>(input.shape.size(), CROQ_MAX_RANK),
                  value.tensor.shape);
    }
  }

  /// One launch from fresh inputs.
  CaseResult launch(unsigned char poison, uint32_t flags = CROQ_WAIT) {
    poison_ = poison;
    for (const Parameter& parameter : parameters_) {
      parameter.buffer->poison(poison);
      device_.upload(parameter.buffer->data(), bytes_of(parameter.initial));
    }
    device_.synchronize();
    CaseResult result;
    watchdog_.watch(task_.timeout_seconds, [&] {
      result = call(flags);
      device_.synchronize();
    });
    return result;
  }

  /// The same, and what is wrong with it.
  CaseResult check(unsigned char poison, uint32_t flags = CROQ_WAIT) {
    CaseResult result = launch(poison, flags);
    if (result.ending != Ending::Agrees) return result;
    if (const auto stray = stray_write()) return {Ending::StrayWrite, *stray};
    for (size_t nth = 0; nth < task_.work.outputs.size() && result.ending == Ending::Agrees;
         ++nth) {
      result.output = nth;
      check_output(task_.work.outputs[nth], result);
    }
    return result;
  }

  double median_milliseconds() {
    poison_.reset();
    const auto time = [&](int count) {
      std::vector<double> times;
      watchdog_.watch(task_.timeout_seconds * kMinTimedCalls, [&] {
        times = device_.time(count, [&] {
          const CaseResult result = call(0);
          if (result.ending != Ending::Agrees) throw DeviceError(result.detail);
        });
      });
      return times;
    };
    const bool restores = std::ranges::any_of(
        parameters_, [&](const Parameter& parameter) { return is_used_up(parameter); });
    const auto measure = [&](int count) {
      if (!restores) return median_of(time(count));
      std::vector<double> times(std::min(count, kMaxRestoredCalls));
      for (double& one : times) {
        for (const Parameter& parameter : parameters_) {
          if (is_used_up(parameter))
            device_.upload(parameter.buffer->data(), bytes_of(parameter.initial));
        }
        one = time(1).at(0);
      }
      return median_of(std::move(times));
    };
    const double calls = kTimingMilliseconds / measure(kWarmUpCalls);
    return measure(static_cast<int>(std::clamp<double>(calls, kMinTimedCalls, kMaxTimedCalls)));
  }

  /// The peer's outputs, with the shape of the one that the last launch returned.
  std::vector<Output> peer_outputs() const {
    std::vector<Output> outputs = task_.peer.outputs;
    for (Output& output : outputs) {
      if (output.parameter == kReturned)
        std::copy_n(returned_.tensor.shape, output.shape.size(), output.shape.begin());
      output.values = read(output).value_or("");
    }
    return outputs;
  }

  /// Compares what the last launch left.
  CaseResult check_against(std::vector<Output> expected) const {
    for (Output& output : expected) {
      const std::optional<std::string> actual = read(output);
      if (!actual || actual->size() != output.values.size())
        return {Ending::Failed, "returned another type or shape than " + task_.peer.name};
      if (auto fault = compare_with_peer(task_.peer, output, std::move(output.values), *actual))
        return {task_.peer.rule.unordered ? Ending::Inconclusive : Ending::Differs, *fault};
    }
    return {Ending::Agrees};
  }

 private:
  struct Parameter {
    int index;
    interp::Tensor initial;
    std::unique_ptr<GuardedBuffer> buffer;
  };

  /// Whether a call may leave it with values that the next must not get: a counter, or data that
  /// was chosen to satisfy a contract.
  bool is_used_up(const Parameter& parameter) const {
    const Input& input = task_.work.inputs[parameter.index];
    return input.kind != Input::Kind::Poison &&
           (input.kind == Input::Kind::Stored || !ir::is_float(input.type)) &&
           std::ranges::count(task_.work.outputs, parameter.index, &Output::parameter) > 0;
  }

  CaseResult call(uint32_t flags) {
    croq_context context{.abi_version = CROQ_ABI_VERSION, .flags = flags, .user = this};
    context.allocate = [](void* user, size_t bytes) {
      return static_cast<Trial*>(user)->allocate(bytes);
    };
    // Buffers outlive the call, for their guards to be checked and for the next call to reuse.
    context.release = [](void*, void*) {};
    buffers_used_ = 0;
    const int32_t status = kernel_.call(&context, arguments_.data(), &returned_);
    if (status == CROQ_OK) return {Ending::Agrees};
    const std::string message(context.error, ::strnlen(context.error, sizeof context.error));
    if (status == CROQ_NO_DEVICE) return {Ending::NoDevice, message};
    return {Ending::Failed,
            (status == CROQ_REJECTED ? "refused its arguments: " : "failed: ") + message};
  }

  void* allocate(size_t bytes) noexcept {
    try {
      if (buffers_used_ == own_buffers_.size()) own_buffers_.emplace_back();
      std::unique_ptr<GuardedBuffer>& buffer = own_buffers_[buffers_used_];
      if (!buffer || buffer->size() != bytes) {
        buffer = std::make_unique<GuardedBuffer>(device_, bytes);
      }
      if (poison_) {
        buffer->poison(*poison_);
        device_.synchronize();
      }
      ++buffers_used_;
      return buffer->data();
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  std::optional<std::string> stray_write() const {
    const std::vector<Output>& outputs = task_.work.outputs;
    for (const Parameter& parameter : parameters_) {
      const std::string& name = task_.work.inputs[parameter.index].name;
      if (const auto where = parameter.buffer->damage()) {
        return fmt::format("wrote {} of `{}`", *where, name);
      }
      const auto is_this = [&](const Output& output) {
        return output.parameter == parameter.index;
      };
      if (std::none_of(outputs.begin(), outputs.end(), is_this) &&
          parameter.buffer->read() != bytes_of(parameter.initial)) {
        return fmt::format("wrote to `{}`, which the kernel only reads", name);
      }
    }
    for (size_t nth = 0; nth < buffers_used_; ++nth) {
      if (const auto where = own_buffers_[nth]->damage()) {
        return fmt::format("wrote {} of a buffer of {} bytes that the kernel declares", *where,
                           own_buffers_[nth]->size());
      }
    }
    return std::nullopt;
  }

  /// None if what was returned has another type or shape.
  std::optional<std::string> read(const Output& output) const {
    std::string bytes(interp::element_count(output.shape) * ir::byte_size(output.type), '\0');
    if (output.parameter == kReturned && output.shape.empty()) {
      interp::write_element(output.type, reinterpret_cast<std::byte*>(bytes.data()),
                            std::bit_cast<interp::Scalar>(returned_.integer));
      return bytes;
    }
    const croq_tensor& tensor =
        (output.parameter == kReturned ? returned_ : arguments_[output.parameter]).tensor;
    if (tensor.type != static_cast<int32_t>(output.type) ||
        tensor.rank != std::ssize(output.shape) ||
        !std::equal(output.shape.begin(), output.shape.end(), tensor.shape)) {
      return std::nullopt;
    }
    device_.download(bytes, static_cast<const std::byte*>(tensor.data));
    return bytes;
  }

  void check_output(const Output& output, CaseResult& result) const {
    std::optional<std::string> actual = read(output);
    if (!actual) {
      result = {Ending::Failed, fmt::format("returned something other than {} [{}]",
                                            ir::name_of(output.type), joined(output.shape))};
      return;
    }
    if (output.sampled) actual = gather(output.type, *actual, output.sample);
    if (!output.hashes.empty()) {
      if (hash_tiles(output.type, output.shape, *actual) == output.hashes) return;
    } else {
      const Difference difference =
          compare_elements(output.type, output.values, *actual, task_.rule);
      result.identical &= difference.identical;
      result.error = std::max(result.error, difference.error);
      if (difference.elements.empty()) return;
      if (task_.rule.unordered && is_permutation(output.type, output.values, *actual)) return;
    }
    result.ending = task_.rule.unordered ? Ending::Inconclusive : Ending::Differs;
    result.actual = std::move(*actual);
  }

  const Task& task_;
  const croq_kernel& kernel_;
  Device& device_;
  Watchdog& watchdog_;
  std::vector<croq_value> arguments_;
  std::vector<Parameter> parameters_;
  croq_value returned_{};
  /// What the kernel allocates, in the order of its requests.
  std::vector<std::unique_ptr<GuardedBuffer>> own_buffers_;
  size_t buffers_used_ = 0;
  /// None while timing.
  std::optional<unsigned char> poison_;
};

/// Tells a result that is always wrong in the same way from one that varies.
CaseResult classify(CaseResult wrong, int agreed, const Task& task, Trial& trial) {
  if (wrong.ending != Ending::Differs) return wrong;
  if (agreed > 0) {
    wrong.ending = Ending::Varies;
    wrong.detail = fmt::format("launch {} went wrong after {} that agreed", agreed + 1, agreed);
    return wrong;
  }
  for (int launch = 1; launch < task.launches && task.rule.exact(); ++launch) {
    if (trial.check(kPoisons[0]).actual == wrong.actual) continue;
    wrong.ending = Ending::Varies;
    wrong.detail = fmt::format("launch {} gave another result than the first", launch + 1);
    break;
  }
  return wrong;
}

}  // namespace

CaseResult run_trial(const Task& task, const croq_kernel& kernel, const croq_kernel* peer,
                     Device& device, InputMaker& inputs, Watchdog& watchdog) {
  std::vector<Output> expected;
  if (peer != nullptr) {
    Trial other(task, *peer, device, inputs, watchdog);
    const CaseResult result = other.launch(kPoison);
    if (result.ending != Ending::Agrees) {
      return {Ending::Inconclusive,
              fmt::format("cannot be compared, since {} {}", task.peer.name, result.detail)};
    }
    expected = other.peer_outputs();
  }
  Trial trial(task, kernel, device, inputs, watchdog);
  CaseResult total{Ending::Agrees};
  for (int launch = 0; launch < task.launches; ++launch) {
    CaseResult result = trial.check(kPoisons[launch % kPoisons.size()]);
    if (result.ending != Ending::Agrees) return classify(std::move(result), launch, task, trial);
    total.identical &= result.identical;
    total.error = std::max(total.error, result.error);
  }
  if (task.work.timed) total.milliseconds.push_back(trial.median_milliseconds());
  if (peer == nullptr && !(task.is_edited && task.work.timed)) return total;
  // A call like those that were timed, and after them, must be right too.
  const bool returns_number = std::ranges::any_of(
      task.work.outputs, [](const Output& output) { return output.shape.empty(); });
  CaseResult last = trial.check(kPoison, returns_number ? CROQ_WAIT : 0);
  if (last.ending != Ending::Agrees) return classify(std::move(last), task.launches, task, trial);
  last = trial.check_against(std::move(expected));
  return last.ending == Ending::Agrees ? total : last;
}

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace croq::difftest
