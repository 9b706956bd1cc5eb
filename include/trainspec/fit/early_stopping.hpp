#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <trainspec/fit/concepts.hpp>

namespace trainspec {

/// A callback that ends the training once a metric has not improved for more than `patience` epochs.
/// Every remote program has it.
struct EarlyStopping {
    static constexpr std::string_view name = "early_stopping";

    std::string metric = "val_loss";
    bool maximize = false;
    int patience = 0;
    std::optional<double> best = {};
    int epochs_since_best = 0;

    template <class Model>
    bool on_epoch_end(Model& /*model*/, const Epoch& /*epoch*/, const Metrics& metrics) {
        if (!metrics.contains(metric))
            throw std::runtime_error{"early stopping watches " + metric + ", and the model reports no such metric"};
        const double value = metrics.at(metric);
        const bool is_better = !best || (maximize ? value > *best : value < *best);
        if (is_better) best = value;
        epochs_since_best = is_better ? 0 : epochs_since_best + 1;
        return epochs_since_best <= patience;
    }
};

}  // namespace trainspec

BOOST_HANA_ADAPT_STRUCT(trainspec::EarlyStopping, metric, maximize, patience, best, epochs_since_best);
