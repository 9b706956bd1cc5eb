#pragma once

#include <istream>
#include <memory>
#include <ostream>

#include <trainspec/task.hpp>

#include "dataset.hpp"
#include "hyperparameters.hpp"
#include "model.hpp"

namespace fashion {

class Team;

/// The model, with what `cloud_fit` asks of one.
class Classifier {
public:
    explicit Classifier(std::uint64_t seed);

    void save(std::ostream& out) const;
    static Classifier load(std::istream& in);

    trainspec::Metrics train_epoch(const Dataset& data, const Hyperparameters& chosen, const trainspec::Epoch& epoch);
    [[nodiscard]] trainspec::Metrics evaluate(const Dataset& data) const;

private:
    Model model_;
    std::shared_ptr<Team> team_;  ///< Connected at the first epoch.
};

}  // namespace fashion
