#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/constexpr_text.hpp>
#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/spec/command_kinds.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/role.hpp>
#include <trainspec/spec/settings.hpp>

// Recognises credentials that a job holds in the clear. No message here repeats a value.

namespace trainspec::detail {

inline constexpr std::string_view exposed_secret_rule = "secret-in-file";

/// True if the word has a long run of letters and digits that no person made up.
inline bool looks_random(std::string_view word) {
    constexpr std::size_t least = 16;
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
        end = std::min(word.find_first_of("_-", start), word.size());
        const std::string_view run = word.substr(start, end - start);
        const bool has_digit = std::any_of(run.begin(), run.end(), is_digit);
        if (run.size() >= least && std::any_of(run.begin(), run.end(), is_letter) &&
            (has_digit || std::count_if(run.begin(), run.end(), is_upper) > 6))
            return true;
    }
    return false;
}

inline bool has_key_prefix(std::string_view word) {
    for (const char* prefix :
         {"hf_", "sk-", "sk_live_", "AIza", "AKIA", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"}) {
        if (word.starts_with(prefix) && word.size() >= 20 && word.find("xxxx") == std::string_view::npos) return true;
    }
    return false;
}

/// Ordinary names start with two of the prefixes too, as `hf_finetune_llama_model` and `sk-learn-baseline-run` do.
inline bool is_api_key(std::string_view word) {
    if (!has_key_prefix(word)) return false;
    if (!word.starts_with("hf_") && !word.starts_with("sk-")) return true;
    const bool is_one_run = word.find_first_of("_-", 3) == std::string_view::npos;
    return word.size() >= 32 && (is_one_run || (word.starts_with("sk-") && looks_random(word)));
}

/// True if `matches(run)` holds for a longest run of the characters that `belongs` accepts.
template <class Belongs, class Matches>
bool any_run(std::string_view text, Belongs belongs, Matches matches) {
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = start;
        while (end != text.size() && belongs(text[end])) ++end;
        if (end != start && matches(text.substr(start, end - start))) return true;
    }
    return false;
}

/// Case, dashes and underscores make no difference, so `--api-key` ends with `apikey` as `WANDB_API_KEY` does.
inline bool name_ends_with(std::string_view name, std::initializer_list<std::string_view> endings) {
    std::string plain;
    for (const char c : name) {
        if (c != '_' && c != '-') plain += to_lower(c);
    }
    return std::any_of(endings.begin(), endings.end(), [&plain](std::string_view one) { return plain.ends_with(one); });
}

inline bool is_name_of_secret(std::string_view name) {
    return name_ends_with(name, {"token", "secret", "password"}) || (name_ends_with(name, {"key"}) && name.size() > 3);
}

/// False for a short value, a path, a resource's name or a placeholder.
inline bool could_be_secret(std::string_view value) {
    if (value.size() < 12 || value.find_first_of("/$<[{") == 0) return false;
    if (value.starts_with("projects/") || value.starts_with("arn:")) return false;
    if (holds_any(value, {"://", "$(", "${", "{{", "xxxx", "YOUR", "your"})) return false;
    return std::any_of(value.begin(), value.end(), is_digit) || looks_random(value);
}

/// A bare `KEY` is not enough, since a cache's key or an object's key is often a hash.
inline bool is_named_credential(std::string_view name, std::string_view value) {
    if (!could_be_secret(value)) return false;
    if (name_ends_with(name, {"password"})) return true;
    return name_ends_with(name, {"token", "secret", "apikey", "accesskey", "secretkey"}) && looks_random(value);
}

/// True for an API key, a private key, or a credential in the form `NAME=value` of a flag or of a shell's assignment.
inline bool holds_credential(std::string_view text) {
    const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
    const auto is_in_assignment = [](char c) { return c != ' ' && c != ';' && !is_control(c); };
    const auto assigns_credential = [](std::string_view word) {
        const std::size_t equals = word.find('=');
        const std::size_t value = word.find_first_not_of("=\"'", equals);
        return value != std::string_view::npos && is_named_credential(word.substr(0, equals), word.substr(value));
    };
    return holds_any(text, {"PRIVATE KEY-----"}) || any_run(text, is_in_word, is_api_key) ||
           any_run(text, is_in_assignment, assigns_credential);
}

inline Problem exposed_credential(std::string_view holder) {
    return problem_from(
        InvalidSpec{fmt::format("[secret-in-file] {} holds a credential, which anyone who can see the job could read; "
                                "pass it by reference, with secret(NAME, \"env:NAME\") or --secret NAME=env:NAME",
                                shown(holder))});
}

/// An error if the value is plainly a credential, and a warning if only the variable's name suggests one.
inline std::optional<Problem> exposure_of_variable(std::string_view name, std::string_view value) {
    if (holds_credential(value) || is_named_credential(name, value)) return exposed_credential(name);
    if (!is_name_of_secret(name) || !could_be_secret(value)) return std::nullopt;
    return Problem{Severity::warning, exposed_secret_rule,
                   fmt::format("{} may hold a credential, which anyone who can see the job could read; if so, pass it "
                               "by reference, with secret(NAME, \"env:NAME\") or --secret NAME=env:NAME",
                               shown(name))};
}

inline std::optional<Problem> exposure_of(const GivenOption& given) {
    if (given.name == option::env.name) return exposure_of_variable(given.texts[0], given.texts[1]);
    if (std::none_of(given.texts.begin(), given.texts.end(), holds_credential)) return std::nullopt;
    return exposed_credential(given.name.substr(given.name.rfind(':') + 1));
}

namespace rules {

/// A job's options are stored in its record and sent in its request, both in the clear.
inline void credentials_go_by_reference(const Settings& settings, Problems& found) {
    for (const GivenOption& given : settings.given) {
        if (const std::optional<Problem> problem = exposure_of(given)) found.add(*problem);
    }
}

}  // namespace rules
}  // namespace trainspec::detail

// The rules for `nproc` and `nproc_per_node`.

namespace trainspec::detail::rules {

inline void processes_have_a_gpu_each(const Checked& shape, const Settings& settings, Problems& found) {
    for (const Role role : {Role::chief, Role::worker}) {
        const Hardware hardware = shape.hardware(role);
        if (!catalog::is_gpu(hardware.accelerator) || hardware.accelerator_count >= settings.processes()) continue;
        found.warning(
            "nproc-gpus", "a node runs {0} processes and has {1} GPUs, so {2}; ask for {1} processes",
            settings.processes(), hardware.accelerator_count,
            settings.nproc_per_node ? "some LOCAL_RANK names no device" : "some share one, which NCCL refuses");
    }
}

inline void processes_suit_the_job(const Checked& shape, const Settings& settings, Problems& found) {
    const long long count = settings.nproc_per_node.value_or(settings.nproc);
    if (count < 1 || count > most_processes_per_node) {
        return found.error("nproc", "a replica runs from 1 to {} processes, not {}; ask for one for each GPU",
                           most_processes_per_node, count);
    }
    if (settings.nproc_per_node && settings.nproc != 1) {
        return found.error("nproc", "nproc and nproc_per_node both count a replica's processes; keep one");
    }
    if (count == 1) return;
    processes_have_a_gpu_each(shape, settings, found);
    if (const std::string launcher = launcher_in(settings.argv()); !launcher.empty()) {
        found.warning(
            "nproc-launcher",
            "{0} starts processes by itself, and would be started {1} times on each node; run the program without {0}",
            launcher, count);
    } else if (settings.nproc != 1 && starts_python(settings.argv())) {
        found.warning("nproc-python",
                      "under nproc each process sees one GPU, and a PyTorch script asks for device LOCAL_RANK; use "
                      "nproc_per_node({}) for torchrun's behaviour",
                      count);
    }
}

}  // namespace trainspec::detail::rules

// The rules for a whole job that hold on every platform, but need values that no compiler sees.

namespace trainspec::detail {

/// The region that the job or its site asks for; empty if neither does.
inline std::string region_of(const Job& job, const Settings& settings) {
    return settings.region.empty() ? std::string{job.cluster().site().region_.view()} : settings.region;
}

inline bool same_provider(const Site& left, const Site& right) { return left.offering_->name == right.offering_->name; }

/// Another site must not be a way round the limits that a job came with.
inline Site within_limits_of(const Site& own, Site site) {
    for (const catalog::AcceleratorFacts& facts : catalog::accelerators) {
        const auto at = static_cast<int>(facts.accelerator);
        if (own.quotas_.has(at) && (!site.quotas_.has(at) || own.limits_[at] < site.limits_[at]))
            site = site.quota(facts.accelerator, own.limits_[at]);
    }
    if (own.has_budget_ && (!site.has_budget_ || own.budget_ < site.budget_)) site = site.max_hourly_cost(own.budget_);
    if (own.is_strict_) site = site.strict();
    return own.region_.size != 0 ? site.region(own.region_.view()) : site;
}

/// True if both sites are clouds', with catalogs and prices, and not the same cloud's.
inline bool is_another_cloud(const Site& own, const Site& of_platform) {
    return own.offering_->prices.size != 0 && of_platform.offering_->prices.size != 0 &&
           !same_provider(own, of_platform);
}

/// The site to check a job against on a platform. The job's own serves if it is that platform's, narrowed or added to.
inline Site site_for(const Job& job, const Settings& settings, const Site& of_platform) {
    const Site& own = job.cluster().site();
    const bool keeps_own = same_provider(own, of_platform) || of_platform.offering_->takes_any_machine;
    const Site foreign = is_another_cloud(own, of_platform) ? within_limits_of(own, of_platform) : of_platform;
    const Site site = (keeps_own ? own : foreign).region(region_of(job, settings));
    return own.is_strict_ ? site.strict() : site;
}

/// The job must have passed the rules of that site.
inline Cost hourly_cost_at(const Job& job, const Settings& settings, const Site& of_platform) {
    return CheckedAccess::make(job.cluster(), site_for(job, settings, of_platform)).hourly_cost();
}

namespace rules {

/// In place of the image that a job file lacks. The domain is one that can never exist.
inline constexpr std::string_view placeholder_image = "your-image.invalid/trainer";

/// JSON holds only UTF-8, and neither an argument nor a variable can hold a zero byte.
inline void text_is_text(const Settings& settings, Problems& found) {
    for (const GivenOption& option : settings.given) {
        for (const std::string& text : option.texts) {
            if (is_utf8(text) && text.find('\0') == std::string::npos) continue;
            found.error("text", "{} holds a zero byte or bytes that are not UTF-8; encode them, as with base64",
                        option.name.substr(option.name.rfind(':') + 1));
        }
    }
}

inline void names_are_unique(const std::vector<NamedText>& items, std::string_view kind, Problems& found) {
    std::set<std::string_view> seen;
    for (const NamedText& item : items) {
        if (seen.insert(item.name).second) continue;
        found.error("name-repeated", "the {} {} is given twice; keep one", kind, shown(item.name));
    }
}

inline void limits_are_sane(const Settings& settings, Problems& found) {
    const auto longest = longest_duration.count();
    if (settings.timeout && (settings.timeout->count() < 1 || *settings.timeout > longest_duration)) {
        found.error("timeout", "a timeout is from 1 to {} seconds, not {}; leave it out for the platform's own",
                    longest, settings.timeout->count());
    }
    if (const auto wait = settings[option::max_wait]; wait && (wait->count() < 0 || *wait > longest_duration)) {
        found.error("timeout", "max_wait is from 0 to {} seconds, not {}; 0 waits for ever", longest, wait->count());
    }
    if (const long long wait = settings[option::wait_for_ranks].value_or(std::chrono::seconds{}).count();
        wait < 0 || wait > longest) {
        found.error("timeout", "wait_for_ranks is from 0 to {} seconds, not {}; 0 ends the job with its chief", longest,
                    wait);
    }
}

inline void retries_are_sane(const Settings& settings, Problems& found) {
    constexpr int most = 1000;
    if (const long long asked = settings.retries.value_or(0); asked < 0 || asked > most) {
        found.error("retries", "retries is from 0 to {}, not {}", most, asked);
    } else if (asked != 0 && settings.restart == Restart::never) {
        found.error("retries", "a job that never restarts cannot have {} retries; drop one of the two options", asked);
    }
}

inline void cap_is_sane(const Settings& settings, Problems& found) {
    const std::optional<double> cap = settings[option::max_cost];
    if (!cap || (*cap > 0 && *cap < 1e15)) return;
    found.error("max-cost", "max_cost is a number of US dollars above 0, not {}; leave it out for no cap", *cap);
}

inline void options_suit_the_capacity(const Settings& settings, Capacity capacity, const Offering& offering,
                                      Problems& found) {
    if (capacity == Capacity::spot && offering.spot_waits) return;
    if (settings[option::max_wait] && capacity != Capacity::flex_start) {
        found.error("capacity-option", "max_wait is for flex_start capacity, not {}; drop it", to_string(capacity));
    }
}

/// A team's quota is for its region, so another region would escape it.
inline void region_is_the_sites(const Settings& settings, const Site& site, Problems& found) {
    const std::string_view fixed = site.region_.view();
    if (fixed.empty() || settings.region.empty() || settings.region == fixed) return;
    found.error("region-fixed", "the site allows only {}, not {}; drop the job's region", fixed, settings.region);
}

inline void program_has_a_name(const Settings& settings, Problems& found) {
    if (settings.command.empty() || !settings.command[0].empty()) return;
    found.error("command-missing", "the command's first word is empty; name the program");
}

/// Warns of each option that only another platform reads.
inline void options_mean_something(const Settings& settings, std::string_view title, Problems& found) {
    for_each_option([&](const OptionInfo& option, const OptionGroup& /*group*/) {
        const GivenOption* const given =
            *option.only_for == '\0' || option.only_for == title ? nullptr : settings.last(option);
        if (given == nullptr || (option.form == Form::words && given->texts.empty())) return;
        Problem problem{
            Severity::warning, "option-ignored",
            fmt::format("{} is {}'s, and means nothing to {}", option.short_name(), option.only_for, title)};
        problem.is_another_platforms_ = true;
        found.add(problem);
    });
}

/// Variables of NCCL or of libfabric show that the user has seen to the network.
inline bool configures_the_network(const Settings& settings) {
    return std::any_of(settings.env.begin(), settings.env.end(), [](const NamedText& variable) {
        return variable.name.starts_with("FI_") ||
               (variable.name.starts_with("NCCL_") && !variable.name.starts_with("NCCL_DEBUG"));
    });
}

/// A cloud's warnings mean nothing to a run on one's own machines, unless they are about the model.
inline bool is_ignored_by(const Problem& warning, const Job& job, const Settings& settings, const Site& of_platform) {
    if (warning.rule() == "slow-network" && configures_the_network(settings)) return true;
    return of_platform.offering_->takes_any_machine && job.cluster().site().offering_->machines.size != 0 &&
           !warning.rule().starts_with("model-") && !check(job.cluster(), of_platform).has(warning.rule());
}

/// The shape's problems at the platform's site, and those of the job that hold everywhere.
inline Problems check_everywhere(const Job& job, const Settings& settings, const Site& of_platform = any_site) {
    Problems found{job.cluster().site()};
    const Site site = site_for(job, settings, of_platform);
    // A report has room for the text of every possible problem, so counting them first is much quicker.
    if (count_errors(job.cluster(), site.strict()) != 0) {
        for (const Problem& problem : check(job.cluster(), site)) {
            if (problem.severity() == Severity::error || !is_ignored_by(problem, job, settings, of_platform))
                found.add(problem);
        }
    }
    text_is_text(settings, found);
    credentials_go_by_reference(settings, found);
    std::vector<NamedText> variables = settings.env;
    variables.insert(variables.end(), settings.secrets.begin(), settings.secrets.end());
    names_are_unique(variables, "variable", found);
    names_are_unique(settings.labels, "label", found);
    if (holds_any(settings.output_dir, {"{{job_id}}", "{{output_dir}}"})) {
        found.error("output-placeholder",
                    "output_dir is not filled in, so all jobs would share {}; give each job a folder, or leave "
                    "output_dir out",
                    shown(settings.output_dir));
    }
    limits_are_sane(settings, found);
    processes_suit_the_job(job.cluster(), settings, found);
    retries_are_sane(settings, found);
    cap_is_sane(settings, found);
    options_suit_the_capacity(settings, job.cluster().cluster().capacity(), *site.offering_, found);
    region_is_the_sites(settings, job.cluster().site(), found);
    program_has_a_name(settings, found);
    return found;
}

}  // namespace rules
}  // namespace trainspec::detail
