// A model in memory goes to two processes and comes back trained: fit FOLDER [local|slurm]

#include <exception>
#include <iostream>

#include <trainspec/fit.hpp>

#include "classifier.hpp"

namespace ts = trainspec;
using fashion::Classifier, fashion::Dataset, fashion::Hyperparameters;

int main(int argc, char** argv) try {
    if (ts::remote()) return ts::serve_fit<Classifier, Dataset, Hyperparameters>(argc, argv);

    const Dataset training{"/usr/share/datasets/fashion-mnist", "train"};
    const Dataset test{"/usr/share/datasets/fashion-mnist", "t10k"};
    const Classifier model{1};
    const auto fit = ts::cloud_fit(
        model, training, test, Hyperparameters{.epochs = 2},
        {.remote_dir = argc > 1 ? argv[1] : "output/fit", .platform = argc > 2 ? ts::Platform{argv[2]} : ts::on::local},
        ts::EarlyStopping{.metric = "val_accuracy", .maximize = true});
    fit.job().logs([](auto replica, auto text) { std::cout << '[' << replica << "] " << text << '\n'; }, true);
    std::cout << "test accuracy " << model.evaluate(test).at("accuracy") << " before, and "
              << fit.get().model.evaluate(test).at("accuracy") << " after\n";
    return 0;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
