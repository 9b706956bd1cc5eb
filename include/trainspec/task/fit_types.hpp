#pragma once

#include <concepts>
#include <istream>
#include <map>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <trainspec/spec/role.hpp>
#include <trainspec/task/arguments.hpp>
#include <trainspec/task/task.hpp>

namespace trainspec {

/// What an epoch or an evaluation measured, by name.
using Metrics = std::map<std::string, double>;

/// Where training stands.
struct Epoch {
    int index = 0;  ///< From 0.
    Task task = {};
    Strategy strategy = Strategy::mirrored;
};

/// A model or a dataset, which travels as a stream of bytes.
template <class T>
concept Portable = requires(const T& value, std::ostream& out, std::istream& in) {
    value.save(out);
    { T::load(in) } -> std::same_as<T>;
};

/// It trains for one epoch on its rank's share, does its own all-reduce, and returns the same metrics on every rank.
template <class Model, class Data, class Arguments>
concept Trainable = requires(Model& model, const Data& data, const Arguments& arguments, const Epoch& epoch) {
    { model.train_epoch(data, arguments, epoch) } -> std::convertible_to<Metrics>;
};

/// For validation data.
template <class Model, class Data>
concept Evaluable = requires(Model& model, const Data& data) {
    { model.evaluate(data) } -> std::convertible_to<Metrics>;
};

template <class T>
concept FitArguments = ArgumentStruct<T> && std::integral<decltype(T::epochs)>;

/// It travels as its name and its fields. It is called on every rank, and returns false to end the training.
template <class T, class Model>
concept FitCallback =
    ArgumentStruct<T> && requires(T& callback, Model& model, const Epoch& epoch, const Metrics& metrics) {
        { T::name } -> std::convertible_to<std::string_view>;
        { callback.on_epoch_end(model, epoch, metrics) } -> std::same_as<bool>;
    };

namespace detail::fit {

/// Raises one error for the first thing that is lacking. Constraints would list every overload and every step.
template <class Model, class Data, class Arguments, class... Callbacks>
constexpr bool types_suit() {
    if constexpr (!Portable<Model>) {
        static_assert(Portable<Model>,
                      "[fit-type] a model needs void save(std::ostream&) const and static Model load(std::istream&)");
    } else if constexpr (!Portable<Data>) {
        static_assert(Portable<Data>,
                      "[fit-type] a dataset needs void save(std::ostream&) const and static Data load(std::istream&)");
    } else if constexpr (!FitArguments<Arguments>) {
        static_assert(FitArguments<Arguments>,
                      "[fit-type] fit arguments are a Hana struct with an integer field named epochs");
    } else if constexpr (!Trainable<Model, Data, Arguments>) {
        static_assert(Trainable<Model, Data, Arguments>,
                      "[fit-type] a model needs Metrics train_epoch(const Data&, const Arguments&, const Epoch&)");
    } else if constexpr (!(FitCallback<Callbacks, Model> && ...)) {
        static_assert((FitCallback<Callbacks, Model> && ...),
                      "[fit-type] a callback is a Hana struct with a static name and bool on_epoch_end(Model&, const "
                      "Epoch&, const Metrics&)");
    } else {
        return true;
    }
    return false;
}

}  // namespace detail::fit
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
