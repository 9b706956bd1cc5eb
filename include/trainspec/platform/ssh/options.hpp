#pragma once

// The other platforms ignore these options in silence, so that one job can have the options of all.

#include <chrono>
#include <trainspec/spec/option_forms.hpp>
#include <trainspec/spec/platform.hpp>

namespace trainspec {

namespace on {
/// Machines that the user's own `ssh` reaches.
inline constexpr Platform ssh{"ssh"};
}  // namespace on

namespace detail::option {

inline constexpr Described<Form::words> hosts{
    {.name = "ssh::hosts", .value = "H1,H2", .help = "The hosts, by the names that ssh takes", .is_common = true}};
inline constexpr Described<Form::seconds> lost_after{
    {.name = "ssh::lost_after",
     .value = "TIME",
     .help = "How long a host may be silent while the others answer; 1m by default",
     .runs_nothing = true}};

inline constexpr OptionGroup of_ssh{"SSH", list_of<OptionInfo, hosts, lost_after>};

}  // namespace detail::option

namespace ssh {

/// The hosts that the job may use, by the names that `ssh` takes. Each replica gets the first free one that suits it.
template <Arguments... Names>
[[nodiscard]] detail::Option<detail::option::hosts> hosts(const Names&... names) {
    return {detail::texts_of(names...)};
}

/// How long a host may be silent, while the job's other hosts answer, before it counts as lost. The default is a
/// minute.
[[nodiscard]] inline detail::Option<detail::option::lost_after> lost_after(std::chrono::seconds silence) {
    return {.number = silence.count()};
}

}  // namespace ssh

}  // namespace trainspec
