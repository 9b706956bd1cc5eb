#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/detail/utf8.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/process_rules.hpp>
#include <trainspec/spec/secret_rules.hpp>
#include <trainspec/spec/settings.hpp>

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
        found.warning("option-ignored", "{} is {}'s, and means nothing to {}", option.short_name(), option.only_for,
                      title);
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
inline bool is_beside_the_point(const Problem& warning, const Job& job, const Settings& settings,
                                const Site& of_platform) {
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
            if (problem.severity() == Severity::error || !is_beside_the_point(problem, job, settings, of_platform))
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
