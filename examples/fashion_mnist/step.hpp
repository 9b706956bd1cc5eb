#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "model.hpp"
#include "team.hpp"

namespace fashion {

/// One epoch's order of the examples.
inline std::vector<std::size_t> shuffled(const Dataset& data, std::uint64_t seed) {
    std::vector<std::size_t> order(data.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937_64{seed});
    return order;
}

/// Each rank takes its share of the batch, and all apply the averaged gradient. Returns the batch's loss.
inline float take_step(Model& model, const Dataset& data, std::span<const std::size_t> batch, double learning_rate,
                       const Team& team) {
    std::vector<float> sums(Model::size + 1);  // The gradient, then the loss.
    for (std::size_t i = team.rank(); i < batch.size(); i += team.size()) {
        sums.back() += model.add_gradient(data.image(batch[i]), data.label(batch[i]), sums);
    }
    team.sum(sums);
    const auto size = static_cast<float>(batch.size());
    model.descend(sums, static_cast<float>(learning_rate) / size);
    return sums.back() / size;
}

}  // namespace fashion
