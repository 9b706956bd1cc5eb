#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/spec/dataset.hpp>
#include <trainspec/spec/image_options.hpp>
#include <trainspec/spec/job.hpp>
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

/// An option that is one checked text.
struct TextOption {
    Key key;
    std::string Settings::*field;
    void (*check)(std::string_view);

    /// Throws `InvalidSpec` if the text is invalid.
    [[nodiscard]] Entries entries(std::string_view text) const {
        check(text);
        return one_text(key, text);
    }
};

inline constexpr TextOption text_options[] = {
    {Key::name, &Settings::name, rules::job_name},
    {Key::image, &Settings::image, rules::image_reference},
    {Key::output_dir, &Settings::output_dir, rules::folder},
    {Key::project, &Settings::project, rules::project},
    {Key::region, &Settings::region, rules::region},
    {Key::service_account, &Settings::service_account, rules::service_account},
    {Key::network, &Settings::network, rules::network},
    {Key::encryption_key, &Settings::encryption_key, rules::encryption_key},
    {Key::tensorboard, &Settings::tensorboard, rules::tensorboard},
    {Key::reservation, &Settings::reservation, rules::reservation},
    {Key::base_image, &Settings::base_image, rules::image_reference},
    {Key::requirements, &Settings::requirements, rules::file_path},
    {Key::tensorflow, &Settings::tensorflow, rules::tensorflow_version},
    {Key::working_dir, &Settings::working_dir, rules::file_path},
    {Key::repository, &Settings::repository, rules::image_repository},
    {Key::compiler_image, &Settings::compiler_image, rules::image_reference},
    {Key::cache_image, &Settings::cache_image, rules::image_reference},
    {Key::commit, &Settings::commit, rules::revision},
    {Key::staging, &Settings::staging, rules::folder},
    {Key::partition, &Settings::partition, rules::slurm_word},
    {Key::account, &Settings::account, rules::slurm_word},
    {Key::qos, &Settings::qos, rules::slurm_word},
    {Key::constraint, &Settings::constraint, rules::slurm_word},
    {Key::context, &Settings::context, rules::file_path},
    {Key::in_namespace, &Settings::in_namespace, rules::kubernetes_name},
    {Key::pod_account, &Settings::pod_account, rules::kubernetes_name},
    {Key::queue, &Settings::queue, rules::kubernetes_name},
};

inline const TextOption& text_option(Key key) {
    return *std::find_if(std::begin(text_options), std::end(text_options),
                         [key](const TextOption& row) { return row.key == key; });
}

inline constexpr std::pair<Key, std::optional<long long> Settings::*> number_options[] = {
    {Key::requeues, &Settings::requeues},
    {Key::warning, &Settings::warning},
    {Key::shared_memory, &Settings::shared_memory}};

inline constexpr std::pair<Key, bool Settings::*> switch_options[] = {
    {Key::clean_environment, &Settings::clean_environment}, {Key::job_set, &Settings::job_set}};

/// An option that is a list of any texts.
struct ListOption {
    Key key;
    std::vector<std::string> Settings::*field;

    [[nodiscard]] Entries entries(const std::vector<std::string>& texts) const {
        Entries all{key};
        add_arguments(all, texts);
        return all;
    }
};

inline constexpr ListOption list_options[] = {
    {Key::command, &Settings::command},
    {Key::args, &Settings::args},
    {Key::python_packages, &Settings::python_packages},
    {Key::cmake, &Settings::cmake},
    {Key::packages, &Settings::packages},
    {Key::build_packages, &Settings::build_packages},
    {Key::libraries, &Settings::libraries},
    {Key::files, &Settings::files},
    {Key::attach, &Settings::attach},
};

inline constexpr std::string_view builder_names[] = {"automatic", "docker", "podman", "buildah", "cloud_build"};
inline constexpr std::string_view runtime_names[] = {"apptainer", "pyxis", "none"};

constexpr std::string_view name_of(Key key) { return key_names[static_cast<int>(key)]; }

/// For the code that learns a job's options only at run time.
struct JobAccess {
    static const Entries& entries(const Job& job) { return job.entries_; }

    static Job make(const Checked& cluster, const Entries& entries) {
        Job job;
        job.cluster_ = cluster;
        job.entries_ = entries;
        return job;
    }
};

struct GivenOption {
    Key key;
    long long number;
    std::vector<std::string> texts;
};

/// The options in order, without the variables and labels that a later `Job::with` replaced. A name that one call
/// gave twice stays twice, for the rules to find.
inline std::vector<GivenOption> given_options(const Job& job) {
    std::vector<GivenOption> options;
    std::size_t earlier = 0;
    JobAccess::entries(job).for_each([&](const Entry& entry, std::string_view text) {
        if (entry.key == Key::override_mark) {
            earlier = options.size();
        } else if (entry.starts_option) {
            options.push_back({entry.key, entry.number, {}});
        } else {
            if (is_named(entry.key) && options.back().texts.empty()) {
                const auto end = options.begin() + static_cast<std::ptrdiff_t>(earlier);
                const auto kept = std::remove_if(options.begin(), end, [&](const GivenOption& old) {
                    return old.key == entry.key && old.texts[0] == text;
                });
                earlier = static_cast<std::size_t>(kept - options.begin());
                options.erase(kept, end);
            }
            options.back().texts.emplace_back(text);
        }
    });
    return options;
}

/// `texts` is the name and then places. A later path replaces only the path, and a later URI only the URI.
inline void add_dataset(std::vector<Dataset>& datasets, const std::vector<std::string>& texts) {
    const auto same = [&texts](const Dataset& other) {
        return dataset_variable(other.name) == dataset_variable(texts[0]);
    };
    auto found = std::find_if(datasets.begin(), datasets.end(), same);
    if (found == datasets.end()) found = datasets.insert(found, {texts[0]});
    for (auto place = texts.begin() + 1; place != texts.end(); ++place) {
        (is_uri(*place) ? found->uri : found->path) = *place;
    }
}

inline void set_plain_option(const GivenOption& given, Settings& settings) {
    for (const TextOption& option : text_options) {
        if (option.key == given.key) settings.*option.field = given.texts[0];
    }
    for (const ListOption& option : list_options) {
        if (option.key == given.key) settings.*option.field = given.texts;
    }
    for (const auto& [key, field] : number_options) {
        if (key == given.key) settings.*field = given.number;
    }
    for (const auto& [key, field] : switch_options) {
        if (key == given.key) settings.*field = true;
    }
}

inline Settings settings_of(const Job& job) {
    Settings settings;
    for (const GivenOption& given : given_options(job)) {
        const auto& [key, number, texts] = given;
        switch (key) {
            case Key::builder: settings.builder = static_cast<Builder>(number); break;
            case Key::runtime: settings.runtime = static_cast<trainspec::slurm::Runtime>(number); break;
            case Key::shell: settings.shell.push_back(texts[0]); break;
            case Key::volume: settings.volumes.push_back({texts[0], texts[1]}); break;
            case Key::secret: settings.secrets.push_back({texts[0], texts[1]}); break;
            case Key::timeout: settings.timeout = std::chrono::seconds{number}; break;
            case Key::max_wait: settings.max_wait = std::chrono::seconds{number}; break;
            case Key::restart: settings.restart = static_cast<Restart>(number); break;
            case Key::max_cost: settings.max_cost = std::bit_cast<double>(number); break;
            case Key::nproc: settings.nproc = static_cast<int>(number); break;
            case Key::dataset: add_dataset(settings.datasets, texts); break;
            case Key::env: settings.env.push_back({texts[0], texts[1]}); break;
            case Key::label: settings.labels.push_back({texts[0], texts[1]}); break;
            case Key::nfs: settings.nfs.push_back({texts[0], texts[1], texts[2]}); break;
            case Key::overlay: settings.overlays.push_back({texts[0], texts[1]}); break;
            default: set_plain_option(given, settings);
        }
    }
    return settings;
}

}  // namespace trainspec::detail
