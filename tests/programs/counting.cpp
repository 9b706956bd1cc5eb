// Counts to 3 with a checkpoint at each step, and prints the step that it resumed from.

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>

#include <trainspec/task.hpp>

namespace ts = trainspec;

int main() try {
    const auto state = [](std::int64_t step) { return std::string(10'000, static_cast<char>('a' + step)); };
    ts::Checkpoints checkpoints{ts::RunConfig{ts::config::model_dir("saved"), ts::config::keep_checkpoint_max(1)}};
    const ts::Checkpoint last = checkpoints.resume().value_or(ts::Checkpoint{0, state(0)});
    if (last.bytes != state(last.step)) return 3;
    std::cout << "resumed " << last.step << std::endl;
    for (std::int64_t step = last.step + 1; step <= 3; ++step) {
        checkpoints.save(step, state(step));
        std::cout << "saved " << step << std::endl;
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
