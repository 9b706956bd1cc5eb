#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <trainspec/detail/warn.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/paths.hpp>
#include <trainspec/task/run_cluster.hpp>
#include <trainspec/task/run_settings.hpp>

namespace trainspec {

/// TensorFlow Estimator's RunConfig: how a trainer saves and logs, and where it stands in its cluster.
///
/// The place comes from TF_CONFIG as Estimator reads it or, under another launcher, from `this_task`. A bad value
/// throws `InvalidSpec`, and a bad environment `InvalidEnvironment`. An empty optional is Python's None.
class RunConfig {
public:
    /// `RunConfig{config::save_checkpoints_steps(500), config::tf_random_seed(1)}`
    template <RunConfigOption... Options>
    explicit RunConfig(const Options&... options) : RunConfig{detail::job_environment(), options...} {}

    /// The same under these variables.
    template <RunConfigOption... Options>
    explicit RunConfig(const Environment& environment, const Options&... options)
        : RunConfig{FromJson{}, environment, collect(options...)} {
        (take_function(options), ...);
    }

    /// From an object whose keys are the options' names, as a configuration file would hold it.
    [[nodiscard]] static RunConfig from_json(const nlohmann::json& options,
                                             const Environment& environment = detail::job_environment()) {
        return RunConfig{FromJson{}, environment, options};
    }

    /// A copy with these options changed. Setting checkpoints by steps unsets those by seconds, and the reverse.
    template <RunConfigOption... Options>
    [[nodiscard]] RunConfig replace(const Options&... options) const {
        RunConfig copy = replace_from_json(collect(options...));
        (copy.take_function(options), ...);
        return copy;
    }

    /// The same from an object whose keys are the options' names.
    [[nodiscard]] RunConfig replace_from_json(const nlohmann::json& options) const {
        RunConfig copy = *this;
        copy.settings_.change(options);
        return copy;
    }

    /// The folder for checkpoints: `model_dir`, else the job's AIP_CHECKPOINT_DIR, else a temporary one, with a
    /// warning. It is made if need be.
    [[nodiscard]] std::filesystem::path checkpoint_dir() const {
        if (const std::optional<std::string> place = model_dir() ? model_dir() : of_job_) {
            std::filesystem::path folder = detail::mounted_path(*place);
            detail::make_folders(folder);
            return folder;
        }
        const std::lock_guard lock{temporary_->mutex};
        if (temporary_->path.empty()) {
            std::string pattern = std::filesystem::temp_directory_path() / "trainspec-XXXXXX";
            if (::mkdtemp(pattern.data()) == nullptr) detail::throw_errno("cannot make the folder ", pattern);
            temporary_->path = pattern;
            detail::warn("model_dir is not set, so the temporary folder " + pattern +
                         " is used, and no later run resumes from it");
        }
        return temporary_->path;
    }

    /// As given, or as TF_CONFIG gives it.
    [[nodiscard]] std::optional<std::string> model_dir() const {
        return settings_.get<std::string>(Property::model_dir);
    }

    /// Unset by default, which leaves each run to seed itself.
    [[nodiscard]] std::optional<std::int64_t> tf_random_seed() const { return whole(Property::tf_random_seed); }

    /// 100 by default.
    [[nodiscard]] std::optional<std::int64_t> save_summary_steps() const { return whole(Property::save_summary_steps); }

    /// Unset by default.
    [[nodiscard]] std::optional<std::int64_t> save_checkpoints_steps() const {
        return whole(Property::save_checkpoints_steps);
    }

    /// 600 by default, unless checkpoints go by steps.
    [[nodiscard]] std::optional<double> save_checkpoints_secs() const { return real(Property::save_checkpoints_secs); }

    /// 5 by default. 0 or unset keeps all.
    [[nodiscard]] std::optional<std::int64_t> keep_checkpoint_max() const {
        return whole(Property::keep_checkpoint_max);
    }

    /// 10,000 by default. One checkpoint of each such period is kept beyond `keep_checkpoint_max`.
    [[nodiscard]] std::optional<double> keep_checkpoint_every_n_hours() const {
        return real(Property::keep_checkpoint_every_n_hours);
    }

    /// 100 by default.
    [[nodiscard]] std::optional<std::int64_t> log_step_count_steps() const {
        return whole(Property::log_step_count_steps);
    }

    /// A ConfigProto as JSON, or null. In a cluster the default holds this task's `device_filters`.
    [[nodiscard]] nlohmann::json session_config() const {
        return settings_.get<nlohmann::json>(Property::session_config).value_or(nlohmann::json());
    }

    // These are kept and checked for the trainer; trainspec itself does not act on them.
    [[nodiscard]] std::optional<Strategy> train_distribute() const {
        return settings_.get<Strategy>(Property::train_distribute);
    }
    [[nodiscard]] std::optional<Strategy> eval_distribute() const {
        return settings_.get<Strategy>(Property::eval_distribute);
    }
    [[nodiscard]] const DeviceFunction& device_fn() const { return device_fn_; }
    [[nodiscard]] std::optional<std::string> protocol() const { return settings_.get<std::string>(Property::protocol); }
    [[nodiscard]] std::optional<std::int64_t> experimental_max_worker_delay_secs() const {
        return whole(Property::experimental_max_worker_delay_secs);
    }
    [[nodiscard]] std::optional<double> session_creation_timeout_secs() const {
        return real(Property::session_creation_timeout_secs);
    }
    [[nodiscard]] bool checkpoint_save_graph_def() const {
        return settings_.get<bool>(Property::checkpoint_save_graph_def).value_or(false);
    }

    // These come from the environment, and cannot be replaced.
    [[nodiscard]] const ClusterSpec& cluster_spec() const { return cluster_.cluster_spec; }
    [[nodiscard]] const std::string& task_type() const { return cluster_.task_type; }
    [[nodiscard]] int task_id() const { return cluster_.task_id; }
    [[nodiscard]] bool is_chief() const { return cluster_.is_chief; }
    [[nodiscard]] const std::string& master() const { return cluster_.master; }
    [[nodiscard]] const std::string& evaluation_master() const { return cluster_.evaluation_master; }
    [[nodiscard]] int num_ps_replicas() const { return cluster_.num_ps_replicas; }
    [[nodiscard]] int num_worker_replicas() const { return cluster_.num_worker_replicas; }
    [[nodiscard]] std::optional<int> global_id_in_cluster() const { return cluster_.global_id_in_cluster; }
    [[nodiscard]] const nlohmann::json& service() const { return cluster_.service; }

private:
    using Property = detail::Property;

    struct FromJson {};

    /// Copies share it, so that they agree on the folder.
    struct Temporary {
        std::mutex mutex;
        std::filesystem::path path;
    };

    RunConfig(FromJson /*tag*/, const Environment& environment, const nlohmann::json& options)
        : cluster_(detail::read_run_cluster(environment)), of_job_{detail::lookup(environment, "AIP_CHECKPOINT_DIR")} {
        settings_.start_with(options);
        if (session_config().is_null()) settings_.change({{"session_config", cluster_.session_config()}});
        if (!cluster_.model_dir) return;
        if (const std::optional<std::string> given = model_dir(); given && given != cluster_.model_dir) {
            throw InvalidEnvironment{"TF_CONFIG: model_dir is " + *cluster_.model_dir + ", and RunConfig was given " +
                                     *given};
        }
        settings_.change({{"model_dir", *cluster_.model_dir}});
    }

    template <Property property, class... Options>
    static constexpr int times_given = (0 + ... + (Options::property == property ? 1 : 0));

    template <Property property, class... Options>
    static constexpr bool is_set = (false || ... || (Options::property == property && Options::is_set));

    template <class... Options>
    static nlohmann::json collect(const Options&... options) {
        static_assert(!(is_set<Property::save_checkpoints_steps, Options...> &&
                        is_set<Property::save_checkpoints_secs, Options...>),
                      "[checkpoint-trigger] checkpoints go by steps or by seconds, not both; keep one");
        static_assert((true && ... && (times_given<Options::property, Options...> == 1)),
                      "[option-doubled] a RunConfig takes each option once; keep one");
        nlohmann::json all = nlohmann::json::object();
        (add(all, options), ...);
        return all;
    }

    template <class Option>
    static void add(nlohmann::json& all, const Option& option) {
        if constexpr (Option::property != Property::device_fn) {
            all[std::string{detail::property_names[static_cast<int>(Option::property)]}] = option.value;
        }
    }

    template <class Option>
    void take_function(const Option& option) {
        if constexpr (Option::property == Property::device_fn) device_fn_ = option.value;
    }

    [[nodiscard]] std::optional<std::int64_t> whole(Property property) const {
        return settings_.get<std::int64_t>(property);
    }
    [[nodiscard]] std::optional<double> real(Property property) const { return settings_.get<double>(property); }

    detail::RunCluster cluster_;
    detail::RunSettings settings_;
    DeviceFunction device_fn_;
    std::optional<std::string> of_job_;
    std::shared_ptr<Temporary> temporary_ = std::make_shared<Temporary>();
};

}  // namespace trainspec
