#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/offers.hpp>
#include <trainspec/cli/verb.hpp>

// A shell's script only asks the program, so it never goes out of date, and a launcher completes its own profiles.

namespace trainspec::detail::cli {

inline std::set<std::string> values_for(const CLI::Option& flag) {
    std::set<std::string> values;
    if (flag.check_lname("machine") || flag.check_lname("tpu")) {
        for (const Offer& offer : offers_at(default_site)) {
            if (offer.hardware.slice.empty() == flag.check_lname("machine")) values.insert(offer.name());
        }
    } else if (flag.check_lname("accelerator")) {
        for (const std::string_view name : accelerator_names()) values.emplace(name);
    } else if (flag.check_lname("region")) {
        for (const catalog::Region& region : default_site.offering_->regions) values.emplace(region.name.view());
    } else if (const std::string type = flag.get_type_name(); type.ends_with('}')) {  // "NAME:{a,b}"
        const std::string_view list = std::string_view{type}.substr(type.find('{') + 1);
        for (const std::string_view choice : split(list.substr(0, list.size() - 1), ',')) values.emplace(choice);
    }
    return values;
}

/// What may follow these words, of which the last is the one being typed. Where there is nothing, shells offer files.
inline std::set<std::string> candidates(const CLI::App& app, const std::vector<std::string>& words) {
    std::set<std::string> found;
    for (const CLI::App* verb : app.get_subcommands([](const CLI::App* /*any*/) { return true; })) {
        if (words.size() == 1) found.insert(verb->get_name());
        if (words.size() == 1 || verb->get_name() != words[0] ||
            std::find(words.begin(), words.end() - 1, "--") != words.end() - 1)
            continue;
        const std::string& previous = words[words.size() - 2];
        const CLI::Option* const flag = previous.starts_with("--") ? verb->get_option_no_throw(previous) : nullptr;
        if (flag != nullptr && flag->get_expected_max() != 0) return values_for(*flag);
        for (const CLI::Option* option : verb->get_options()) {
            if (words.back().starts_with('-') && !option->get_lnames().empty())
                found.insert("--" + option->get_lnames()[0]);
            if (option->get_name() != "ID") continue;
            for (const std::string& id : JobRecords{}.ids()) found.insert(id);
        }
    }
    return found;
}

/// zsh reads bash's completions too.
inline std::string completion_script(const std::string& shell, const std::string& program) {
    if (!rules::is_word(program, "_-.+")) throw UsageError{"a shell cannot complete a program named " + shown(program)};
    return fmt::format(R"sh({}_trainspec() {{
    COMPREPLY=($("${{COMP_WORDS[0]}}" completion -- "${{COMP_WORDS[@]:1:$COMP_CWORD-1}}" "${{COMP_WORDS[COMP_CWORD]}}" 2>/dev/null))
}}
complete -o default -F _trainspec {}
)sh",
                       shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", program);
}

inline Action define_completion(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto shell = std::make_shared<std::string>();
    flags.add_option("SHELL", *shell, "Whose script to print")->check(CLI::IsMember({"bash", "zsh"}))->type_name("");
    flags.footer("Put this in ~/.bashrc: source <(trainspec completion bash)");
    return [shell, &flags](const Invocation& invocation) {
        if (invocation.command.empty()) {
            invocation.console.out.write(completion_script(*shell, invocation.program));
            return exit_success;
        }
        for (const std::string& word : candidates(*flags.get_parent(), invocation.command)) {
            if (word.starts_with(invocation.command.back())) invocation.console.out.write(word + '\n');
        }
        return exit_success;
    };
}

inline constexpr Verb completion_verb{"completion", "Print a script that completes verbs, flags and ids in your shell",
                                      true, define_completion};

}  // namespace trainspec::detail::cli
