// reporting STEPS [KILL_AT]: reports "loss" as 1/step, and saves every thousand steps. A first attempt kills itself.
// reporting shards STEPS RUN [KEEP]: each rank saves a shard of the text "STEP RUN" at each step, after printing what
// it resumed. reporting burst STEPS [fork]: reports "best" once and then its role's name at each step, and idles until
// its input ends.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <trainspec/task.hpp>

namespace ts = trainspec;

namespace {

void report(std::int64_t steps, std::int64_t kill_at) {
    ts::Checkpoints checkpoints{ts::RunConfig{ts::config::save_checkpoints_steps(1000)}};
    const auto resumed = checkpoints.resume();
    std::cout << "from " << (resumed ? resumed->step : 0) << '\n';
    for (std::int64_t step = resumed ? resumed->step + 1 : 1; step <= steps; ++step) {
        ts::report_metric("loss", 1.0 / static_cast<double>(step), step);
        if (checkpoints.due(step)) checkpoints.save(step, "");
        if (step == kill_at && !resumed) static_cast<void>(std::raise(SIGKILL));
    }
    ts::report_metric("a \"b\",\né", 1 / 0.1, steps);
    std::cout << "done\n";
}

void report_burst(std::int64_t steps, bool forks) {
    const std::string role{ts::to_string(ts::this_task().role())};
    ts::report_metric("best-" + role, 0.5);
    for (std::int64_t step = 1; step <= steps; ++step) ts::report_metric(role, static_cast<double>(step), step);
    if (forks && ::fork() == 0) {
        for (std::int64_t step = 1; step <= steps; ++step) ts::report_metric("fork", 1, step);
        std::exit(0);  // NOLINT(concurrency-mt-unsafe): a fork has one thread.
    }
    ::wait(nullptr);
    std::cin.ignore();
}

void save_shards(std::int64_t steps, const std::string& run, int keep) {
    ts::Checkpoints checkpoints{ts::RunConfig{ts::config::model_dir("saved"), ts::config::keep_checkpoint_max(keep)}};
    std::string state = "0 none";
    const std::int64_t resumed =
        checkpoints.resume_shard([&state](std::istream& in) { std::getline(in, state); }).value_or(0);
    std::cout << resumed << ' ' << state << std::endl;
    std::cin.ignore();  // This stands for the all-reduce that no rank passes before all have resumed.
    for (std::int64_t step = resumed + 1; step <= resumed + steps; ++step)
        checkpoints.save_shard(step, [&](std::ostream& out) {
            out << step << ' ' << run << '\n' << std::string(100'000, 'x');
        });
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words{argv + 1, argv + argc};
    if (words.at(0) == "shards") {
        save_shards(std::stoll(words.at(1)), words.at(2), words.size() > 3 ? std::stoi(words[3]) : 2);
    } else if (words[0] == "burst") {
        report_burst(std::stoll(words.at(1)), words.size() > 2);
    } else {
        report(std::stoll(words[0]), words.size() > 1 ? std::stoll(words[1]) : 0);
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
