// A two-pool job for Vertex AI. Nothing of it is checked at compile time, so that every rule is paid for.

#include <chrono>
#include <string>

#include <trainspec/vertex.hpp>

#include "repeat.hpp"

namespace ts = trainspec;

namespace {

std::string request(int workers) {
    const ts::MachineConfig box = ts::machine("g2-standard-24").with(ts::Accelerator::l4, 2);
    const ts::Job job =
        ts::job(ts::name(ts::runtime("mnist")), ts::validate(ts::Cluster{}.chief(box).workers(workers, box)),
                ts::image(ts::runtime("example.com/team/trainer:1")), ts::command("/app/train", "--epochs", "3"),
                ts::env(ts::runtime("MODE"), "fast"), ts::label(ts::runtime("team"), ts::runtime("vision")),
                ts::timeout(std::chrono::hours{2}));
    return ts::render::vertex(job).dump();
}

}  // namespace

int main(int argc, char** argv) { return print_or_time(argc, argv, request); }
