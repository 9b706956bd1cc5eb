#pragma once

#include <chrono>
#include <string_view>

#include <trainspec/spec/option_forms.hpp>
#include <trainspec/spec/platform.hpp>
#include <trainspec/spec/rules/names.hpp>

// The other platforms ignore these options in silence, so that one job can have the options of all.

namespace trainspec {

namespace on {

/// A Slurm cluster, through its `sbatch`.
inline constexpr Platform slurm{"slurm"};

}  // namespace on

namespace slurm {

/// What runs a job's image.
enum class Runtime : unsigned char {
    apptainer,  ///< This is the default.
    pyxis,
    none,  ///< The command runs on the node itself, and the image is not used.
};

}  // namespace slurm

namespace detail::rules {

constexpr void slurm_word(std::string_view text) {
    if (text.empty() || has_control(text) || text.find(' ') != std::string_view::npos) {
        refuse("[slurm-name] Slurm takes one word here; drop the spaces", text);
    }
}

}  // namespace detail::rules

namespace detail::option {

inline constexpr Described<Form::text> partition{{.name = "slurm::partition",
                                                  .value = "NAME",
                                                  .help = "The partition",
                                                  .checks = {rules::slurm_word},
                                                  .is_common = true,
                                                  .runs_nothing = true}};
inline constexpr Described<Form::text> account{{.name = "slurm::account",
                                                .value = "NAME",
                                                .help = "The account that is charged",
                                                .checks = {rules::slurm_word},
                                                .is_common = true,
                                                .runs_nothing = true}};
inline constexpr Described<Form::text> qos{{.name = "slurm::qos",
                                            .value = "NAME",
                                            .help = "The quality of service",
                                            .checks = {rules::slurm_word},
                                            .runs_nothing = true}};
inline constexpr Described<Form::text> constraint{{.name = "slurm::constraint",
                                                   .value = "FEATURES",
                                                   .help = "What every node must have",
                                                   .checks = {rules::slurm_word},
                                                   .runs_nothing = true}};
inline constexpr Described<Form::choice, trainspec::slurm::Runtime> container_runtime{
    {.name = "slurm::container_runtime",
     .value = "NAME",
     .help = "apptainer, pyxis or none",
     .fields = "apptainer pyxis none",
     .enum_name = "slurm::Runtime"}};
inline constexpr Described<Form::number> requeues{
    {.name = "slurm::requeues",
     .value = "N",
     .help = "How often the job may be queued again at its time limit; 10 by default",
     .runs_nothing = true}};
inline constexpr Described<Form::seconds> warning{{.name = "slurm::warning",
                                                   .value = "TIME",
                                                   .help = "How long before the time limit the replicas get SIGTERM",
                                                   .runs_nothing = true}};

inline constexpr OptionGroup of_slurm{
    "Slurm", list_of<OptionInfo, partition, account, qos, constraint, container_runtime, requeues, warning>};

}  // namespace detail::option

namespace slurm {

/// The partition, or several joined by commas. By default the site's choice, or else Slurm's.
[[nodiscard]] inline detail::Option<detail::option::partition> partition(detail::TextOf<detail::option::partition> id) {
    return {id.text()};
}

/// The account that is charged.
[[nodiscard]] inline detail::Option<detail::option::account> account(detail::TextOf<detail::option::account> id) {
    return {id.text()};
}

/// The quality of service.
[[nodiscard]] inline detail::Option<detail::option::qos> qos(detail::TextOf<detail::option::qos> id) {
    return {id.text()};
}

/// The features that every node must have, such as `ib&nvlink`.
[[nodiscard]] inline detail::Option<detail::option::constraint> constraint(
    detail::TextOf<detail::option::constraint> features) {
    return {features.text()};
}

/// What runs the job's image.
[[nodiscard]] inline detail::Option<detail::option::container_runtime> container_runtime(Runtime choice) {
    return {.number = static_cast<long long>(choice)};
}

/// How often a job that saved itself before its time limit is queued again. The default is 10.
[[nodiscard]] inline detail::Option<detail::option::requeues> requeues(int most) { return {.number = most}; }

/// How long before the time limit the replicas get SIGTERM, to save. 0 is never.
[[nodiscard]] inline detail::Option<detail::option::warning> warning(std::chrono::seconds lead) {
    return {.number = lead.count()};
}

}  // namespace slurm

}  // namespace trainspec
