#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/substitution.hpp>
#include <trainspec/tune/trials.hpp>

// How a trial's values reach its program: in place of `{{NAME}}`, or else as `--NAME=VALUE` after the arguments.

namespace trainspec::detail::tune {

/// A shell takes the words after its `-c` text for $0, $1 and so on, and passes them on only if the text says so.
inline void make_room_for_flags(Settings& settings, const std::string& parameter) {
    const std::vector<std::string> argv = settings.argv();
    const std::optional<std::size_t> script = shell_script_in(argv);
    if (!script) return;
    const std::string& text = argv[*script];
    const bool is_last = *script + 1 == argv.size();
    if (is_last && holds_any(text, {"$0", "${0"})) return;
    bool reads_arguments = holds_any(text, {"$@", "$*", "${@", "${*"});
    for (int number = 1; number != 10; ++number)
        reads_arguments =
            reads_arguments || holds_any(text, {fmt::format("${}", number), fmt::format("${{{}", number)});
    if (!reads_arguments) {
        throw InvalidSpec{
            fmt::format("[search-shell] the shell's text would never see the value of {0}; write {{{{{0}}}}} "
                        "in it, or pass the flags on with \"$@\"",
                        parameter)};
    }
    if (is_last) settings.args.emplace_back("sh");
}

/// The job with the trial's values. Throws `InvalidSpec` if one would not arrive.
inline Job with_values(const Job& job, Trial trial, const Study& study) {
    Settings settings = settings_of(job);
    Substitution::Values values;
    std::string appended;
    for (std::size_t i = 0; i != trial.values.size(); ++i) {
        const std::string& name = study.parameters[i].name;
        if (!uses_placeholder(settings, name)) {
            appended = name;
            continue;
        }
        values[name] = trial.values[i].word;
        trial.values[i] = Value::absent();
    }
    if (!appended.empty()) make_room_for_flags(settings, appended);
    settings = Substitution{values}.applied_to(std::move(settings));
    Job changed = job.with(args(settings.args, flags_of(trial, study)));
    if (values.empty()) return changed;
    for (const auto& [name, value] : settings.env) changed = changed.with(env(runtime(name), value));
    return settings.command.empty() ? changed : changed.with(command(settings.command));
}

/// A platform's own tuner can only append flags.
inline Job for_a_tuner(const Job& job, const Study& study) {
    Settings settings = settings_of(job);
    for (const Parameter& parameter : study.parameters) {
        if (!uses_placeholder(settings, parameter.name)) continue;
        throw InvalidSpec{
            fmt::format("[search-shell] the platform's tuner only appends --{0}=VALUE, and cannot fill in {{{{{0}}}}}; "
                        "choose a random "
                        "or a grid search",
                        parameter.name)};
    }
    if (!study.parameters.empty()) make_room_for_flags(settings, study.parameters[0].name);
    return settings.args.empty() ? job : job.with(args(settings.args));
}

}  // namespace trainspec::detail::tune
