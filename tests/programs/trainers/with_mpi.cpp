// A data-parallel trainer that includes nothing of trainspec. Each rank has its own data, so the weights that it ends
// with show how many ranks shared their gradients.

#include <mpi.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <thread>

namespace {

/// The last rank comes late to the process manager's barrier, with which Open MPI ends as it starts.
void finalize_late(int rank, int size) {
    if (rank == size - 1) {
        std::this_thread::sleep_for(std::chrono::seconds{2});
        std::filesystem::create_directory("arrived");
    }
    MPI_Finalize();
    std::cout << (std::filesystem::exists("arrived") ? "waited\n" : "left early\n");
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const std::span words{argv + 1, argv + argc};
    for (const char* word : words) std::cout << "argument <" << word << ">\n";
    if (!words.empty() && words[0] == std::string{"abort"} && rank == 1) MPI_Abort(MPI_COMM_WORLD, 5);
    if (!words.empty() && words[0] == "fail-" + std::to_string(rank)) {
        std::cout << "giving up" << std::endl;
        return 3;
    }
    if (!words.empty() && words[0] == std::string{"late"}) {
        finalize_late(rank, size);
        return 0;
    }

    constexpr int width = 3;
    std::mt19937 random{static_cast<unsigned>(rank)};
    std::array<double, width> weights{};
    for (int step = 0; step != 20; ++step) {
        std::array<double, width> gradient{};
        for (std::size_t i = 0; i != width; ++i) {
            const auto input = static_cast<double>(random() % 16) / 8;
            gradient.at(i) = (weights.at(i) - static_cast<double>(i + 1)) * input * input;
        }
        MPI_Allreduce(MPI_IN_PLACE, gradient.data(), width, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        for (std::size_t i = 0; i != width; ++i) weights.at(i) -= 0.05 * gradient.at(i) / size;
    }
    std::ostringstream line;  // MPICH leaves the output unbuffered, and mpirun would mix the ranks' pieces.
    line << "rank " << rank << " of " << size << " has" << std::setprecision(12);
    for (const double weight : weights) line << ' ' << weight;
    std::cout << line.str() + '\n' << std::flush;
    MPI_Finalize();
}
