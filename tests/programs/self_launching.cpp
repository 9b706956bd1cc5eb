// One program that both launches and trains, on the platform that its argument names.

#include <exception>
#include <iostream>
#include <string_view>

#include <trainspec/run.hpp>

namespace ts = trainspec;

int main(int argc, char** argv) try {
    constexpr auto cluster = ts::checked<ts::Cluster{}.chief(ts::presets::cpu).workers(1, ts::presets::cpu)>;
    const ts::Job job = ts::job(cluster, ts::command(argv[0]), ts::project("my-project"));
    const std::string_view platform = argc > 1 ? argv[1] : "local";
    const ts::JobHandle handle =
        platform == "from-source"
            ? ts::run(job.with(ts::repository("us-central1-docker.pkg.dev/my-project/training/trainer"),
                               ts::builder(ts::Builder::cloud_build), ts::staging("gs://my-bucket")),
                      ts::on::vertex)
            : ts::run(job.with(ts::image("example.com/trainer:1")), ts::Platform{platform});
    if (ts::remote()) {
        std::cout << "training in " << handle.id() << '\n';
        return 0;
    }

    if (argc > 2) ts::JobHandle::open(handle.id()).cancel();
    handle.logs([](std::string_view replica, std::string_view text) { std::cout << replica << ": " << text << '\n'; },
                true);
    const ts::State state = handle.wait().state;
    std::cout << handle.id() << ' ' << ts::to_string(state) << ' ' << handle.image() << ' ' << handle.console_url()
              << '\n';
    return handle.status().state == state ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
