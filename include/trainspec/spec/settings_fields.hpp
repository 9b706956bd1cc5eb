#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/spec/image_options.hpp>
#include <trainspec/spec/scheduler_options.hpp>

namespace trainspec::detail {

struct NamedText {
    std::string name;
    std::string value;
};

struct NfsMount {
    std::string server;
    std::string path;
    std::string mount_point;
};

struct Dataset {
    std::string name;
    std::string path = {};
    std::string uri = {};
};

/// A job's options, unpacked. Empty text means that the option was not given.
struct Settings {
    std::string name;
    std::string image;
    std::vector<std::string> command;
    std::vector<std::string> args;
    std::optional<std::chrono::seconds> timeout;
    std::optional<std::chrono::seconds> max_wait;
    std::optional<double> max_cost;
    Restart restart = Restart::replica;
    int nproc = 1;
    std::string output_dir;
    std::string project;
    std::string region;
    std::string service_account;
    std::string network;
    std::string encryption_key;
    std::string tensorboard;
    std::string reservation;
    std::string base_image;
    std::string requirements;
    std::string tensorflow;
    std::vector<std::string> python_packages;
    std::string working_dir;
    std::string repository;
    Builder builder = Builder::automatic;
    std::vector<std::string> cmake;  ///< The target, then arguments.
    std::string compiler_image;
    std::string cache_image;
    std::vector<std::string> packages;
    std::vector<std::string> build_packages;
    std::vector<std::string> libraries;
    std::vector<std::string> files;
    std::vector<std::string> attach;
    std::string commit;
    std::string staging;
    bool clean_environment = false;
    std::string partition;
    std::string account;
    std::string qos;
    std::string constraint;
    trainspec::slurm::Runtime runtime = trainspec::slurm::Runtime::apptainer;
    std::optional<long long> requeues;
    std::optional<long long> warning;  ///< In seconds.
    std::vector<std::string> shell;
    std::string context;
    std::string in_namespace;
    std::string pod_account;
    std::string queue;
    bool job_set = false;
    std::optional<long long> shared_memory;  ///< In GB.
    std::vector<NamedText> volumes;          ///< Each claim with its path.
    std::vector<NamedText> env;
    std::vector<NamedText> secrets;  ///< With their references.
    std::vector<NamedText> labels;
    std::vector<NfsMount> nfs;
    std::vector<NamedText> overlays;  ///< By platform.
    std::vector<Dataset> datasets;

    /// The command and then the arguments.
    [[nodiscard]] std::vector<std::string> argv() const {
        std::vector<std::string> all = command;
        all.insert(all.end(), args.begin(), args.end());
        return all;
    }

    /// The name for a request that is only printed. It is fixed, so that the output is too.
    [[nodiscard]] std::string name_or_default() const { return name.empty() ? "trainspec-job" : name; }
};

}  // namespace trainspec::detail
