// Runs local jobs while another thread keeps taking one of the C library's locks. It prints how many have succeeded.
// As a shared library, it offers `launch` to a program that opens it late.

#include <ctime>
#include <iostream>
#include <stop_token>
#include <thread>

#include <trainspec/run/local.hpp>

extern "C" int launch(int count) {
    namespace ts = trainspec;
    const std::jthread clock{[](const std::stop_token& stop) {
        for (std::time_t time = 0; !stop.stop_requested(); ++time) static_cast<void>(std::localtime(&time));
    }};
    const ts::Job job = ts::job(ts::checked<ts::Cluster{}.chief(ts::presets::cpu)>, ts::command("true"));
    int succeeded = 0;
    for (int i = 0; i != count; ++i) {
        const ts::JobHandle first = ts::run(job, ts::on::local, nullptr);
        const ts::JobHandle second = ts::run(job.with(ts::after(first)), ts::on::local, nullptr);
        succeeded += second.wait().state == ts::State::succeeded ? 1 : 0;
    }
    return succeeded;
}

int main() {
    std::cout << launch(10) << '\n';
    return 0;
}
