#pragma once

#include <optional>
#include <string>
#include <vector>

#include <trainspec/cli/option_flags.hpp>
#include <trainspec/cli/shape_flags.hpp>
#include <trainspec/format/job_file.hpp>

namespace trainspec::detail::cli {

/// The flags that describe a job, or change one that comes from a file or was compiled in.
class JobFlags {
public:
    void add_to(CLI::App& app, const Invocation& invocation) {
        if (invocation.profiles.size() > 1 || (!invocation.profiles.empty() && !invocation.profiles[0].name.empty())) {
            std::vector<std::string> names;
            for (const Profile& profile : invocation.profiles) names.push_back(profile.name);
            app.add_option("--profile", profile_, "Which of this launcher's jobs; the first by default")
                ->check(CLI::IsMember(names))
                ->type_name("NAME");
        }
        shape_.add_to(app);
        add_single(app, "--site", site_file_, "FILE", "The site to check against, as site --json prints it")
            ->group("Shape");
        options_.emplace(app);
        app.footer("End with -- COMMAND [ARG...] to give the program, or to replace the job's.");
    }

    /// The platform that `flag` names, else the chosen profile's, else `fallback`.
    [[nodiscard]] std::string platform(const Invocation& invocation, const std::string& flag, Platform fallback) const {
        if (!flag.empty()) return flag;
        const Profile* profile = chosen(invocation);
        return std::string{profile != nullptr && !profile->platform.name.empty() ? profile->platform.name
                                                                                 : fallback.name};
    }

    /// A legacy file is checked as what it is, unless a site is given: that is of today's machines and prices.
    [[nodiscard]] std::string platform_for_check(const Invocation& invocation, const std::string& flag,
                                                 Platform own) const {
        if (!flag.empty() || own.name.empty()) return platform(invocation, flag, on::vertex);
        return std::string{site_file_ || !invocation.profiles.empty() ? on::vertex.name : own.name};
    }

    /// A launcher's own site holds for the files that it is given, if it is of the same provider.
    [[nodiscard]] Site site_for_files(const Invocation& invocation, const Site& of_platform) const {
        const Profile* profile = chosen(invocation);
        return profile != nullptr && same_provider(profile->job.cluster().site(), of_platform)
                   ? profile->job.cluster().site()
                   : of_platform;
    }

    /// The compiled-in job, or else an empty one for `site`, with the flags laid over it.
    [[nodiscard]] Draft draft(const Invocation& invocation, const Site& site) const {
        const Profile* profile = chosen(invocation);
        return changed(profile != nullptr ? draft_of(profile->job) : Draft{Cluster{}.chief(MachineConfig{}), site, {}},
                       invocation, site);
    }

    /// The job with the flags laid over it.
    [[nodiscard]] Draft changed(Draft draft, const Invocation& invocation, const Site& site) const {
        if (site_file_ && !site_) site_ = read_site_file(*site_file_);
        if (site_) draft.site = within_limits_of(draft.site, *site_);
        draft.cluster = shape_.apply(draft.cluster, draft.site.offering_->takes_any_machine ? site : draft.site);
        options_->apply(draft.options);
        if (!invocation.command.empty()) {
            draft.options.add(command(invocation.command).entries);
            draft.options.add(args().entries);
        }
        return draft;
    }

    /// Null if there is no compiled-in job.
    [[nodiscard]] const Profile* chosen(const Invocation& invocation) const {
        for (const Profile& profile : invocation.profiles) {
            if (profile_.empty() || profile.name == profile_) return &profile;
        }
        return nullptr;
    }

private:
    /// Another site must not be a way round the limits that a job came with.
    static Site within_limits_of(const Site& own, Site site) {
        for (const catalog::AcceleratorFacts& facts : catalog::accelerators) {
            const auto at = static_cast<int>(facts.accelerator);
            if (own.quotas_.has(at) && (!site.quotas_.has(at) || own.limits_[at] < site.limits_[at]))
                site = site.quota(facts.accelerator, own.limits_[at]);
        }
        if (own.has_budget_ && (!site.has_budget_ || own.budget_ < site.budget_))
            site = site.max_hourly_cost(own.budget_);
        return own.region_.size != 0 ? site.region(own.region_.view()) : site;
    }

    std::string profile_;
    std::optional<std::string> site_file_;
    mutable std::optional<Site> site_;  ///< Read once, however many files are checked.
    ShapeFlags shape_;
    std::optional<OptionFlags> options_;
};

}  // namespace trainspec::detail::cli
