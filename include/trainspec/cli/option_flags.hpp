#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include <trainspec/cli/flags.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/spec/given_options.hpp>

namespace trainspec::detail::cli {

/// A flag for each job option, from its description.
class OptionFlags {
public:
    /// Unless the help shows all flags, it leaves out those that are not common.
    OptionFlags(CLI::App& app, const Invocation& invocation) {
        for_each_option([&](const OptionInfo& option, const OptionGroup& group) {
            if (*option.help == '\0') return;
            CLI::Option* const flag = define(app, option, given_.emplace_back(&option, Words{}).second);
            flag->group(option.is_common || invocation.shows_all_flags ? group.title : "");
            if (*option.replaces == '\0') return;
            if (CLI::Option* const other = app.get_option_no_throw(flag_for(option.replaces))) flag->excludes(other);
        });
    }

    /// Lays what was given over a job's options.
    void apply(Entries& options) const {
        for (const auto& [option, words] : given_) {
            if (option->form == Form::words && !words.empty()) add_checked(options, *option, words);
            for (std::size_t i = 0; option->form != Form::words && i != words.size(); ++i) {
                options.start(override_mark);
                read(*option, words[i], options);
            }
        }
    }

private:
    using Words = std::vector<std::string>;

    static std::string flag_for(std::string_view name) {
        std::string flag = "--" + std::string{name};
        std::replace(flag.begin(), flag.end(), '_', '-');
        return flag;
    }

    static std::string flag_for(const OptionInfo& option) {
        return flag_for(option.flag != nullptr ? option.flag : option.short_name());
    }

    static CLI::Option* define(CLI::App& app, const OptionInfo& option, Words& words) {
        const std::string flag = flag_for(option);
        if (option.form == Form::toggle)
            return app.add_flag_callback(
                flag, [&words] { words = {""}; }, option.help);
        if (option.form == Form::words || option.is_repeatable())
            return add_repeated(app, flag, words, option.value, option.help);
        const auto keep = [&words](const CLI::results_t& given) { return !(words = given).empty(); };
        return app.add_option(flag, keep, option.help)->type_name(option.value);
    }

    static void read(const OptionInfo& option, const std::string& word, Entries& options) {
        const std::string flag = flag_for(option);
        switch (option.form) {
            case Form::toggle: return options.start(option.name);
            case Form::number: return options.start(option.name, *count_flag(flag, word));
            case Form::seconds:
                return options.start(option.name,
                                     std::chrono::ceil<std::chrono::seconds>(duration_flag(flag, word)).count());
            case Form::real:
                return options.start(option.name, std::bit_cast<long long>(real_flag(flag, word, option.value)));
            case Form::choice:
                return options.start(option.name, choice_flag<int>(flag, word, split(option.fields, ' ')));
            case Form::text:
            case Form::texts: return add_checked(options, option, {word});
            default: return add_checked(options, option, parts_of(option, word));
        }
    }

    /// Cuts the word at its equals signs. If the help shows the second part in brackets, that defaults to the first.
    static Words parts_of(const OptionInfo& option, std::string_view word) {
        const bool may_be_one = std::string_view{option.value}.find("[=") != std::string_view::npos;
        if (may_be_one && word.find('=') == std::string_view::npos) return {std::string{word}, std::string{word}};
        Words parts;
        for (std::size_t left = std::max<std::size_t>(split(option.fields, ' ').size(), 2); left != 1; --left) {
            const auto [first, rest] = split_pair(flag_for(option), word, option.value);
            parts.emplace_back(first);
            word = rest;
        }
        parts.emplace_back(word);
        return parts;
    }

    std::deque<std::pair<const OptionInfo*, Words>> given_;
};

}  // namespace trainspec::detail::cli
