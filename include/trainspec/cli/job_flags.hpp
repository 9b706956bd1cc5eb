#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/model_flags.hpp>
#include <trainspec/cli/option_flags.hpp>
#include <trainspec/cli/places.hpp>
#include <trainspec/cli/shape_flags.hpp>
#include <trainspec/format/job_file.hpp>
#include <trainspec/platform/chain.hpp>
#include <trainspec/platform/default_output.hpp>

namespace trainspec::detail::cli {

/// What a job file says of its platform. Either name may be empty.
struct FilePlatform {
    Platform format = {};                ///< The platform whose request the file is.
    Platform named = {};                 ///< The `platform` of a file in trainspec's own format.
    const Offering* offering = nullptr;  ///< That of the site of such a file.
};

/// A listed site, such as `vertex`, unless there is a file of that name.
inline Site named_site(const std::string& name) {
    for (const Offering* offering : listed_sites) {
        std::string dashed{offering->name.view()};
        std::replace(dashed.begin(), dashed.end(), '_', '-');
        if ((name == offering->name.view() || name == dashed) && !fs::is_regular_file(name)) return Site{offering};
    }
    return read_site_file(name);
}

/// The platform whose site that is, if it has prices; else the default one.
inline Platform cloud_platform_of(const Offering* offering) {
    for (const Backend* backend : included_backends()) {
        if (offering != nullptr && offering->prices.size != 0 && backend->site.offering_->name == offering->name)
            return backend->platform;
    }
    return default_platform;
}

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
        shape_.add_to(app, invocation.shows_all_flags);
        model_.add_to(app, invocation.shows_all_flags);
        // The verb check has its own, which applies after it has dropped the rules that are switched off.
        if (app.get_option_no_throw("--warnings-as-errors") == nullptr) {
            app.add_flag("--warnings-as-errors", is_strict_, "Refuse a job that has warnings")
                ->group(invocation.shows_all_flags ? "Shape" : "");
        }
        add_single(app, "--site", site_file_, "FILE",
                   "The site to check against: a cloud's, by its name, or a file as site --json prints it")
            ->group("Shape");
        options_.emplace(app, invocation);
        app.add_flag("--no-defaults{false}", takes_defaults, "Leave out trainspec.yaml and defaults.yaml")
            ->group(invocation.shows_all_flags ? "Job" : "");
        app.add_flag("--help-all")->description("Print this help with every flag");
        add_repeated(app, "--arg", added_arguments_, "WORD", "One more argument for the job's command")->group("Job");
        add_repeated(app, "--overlay", overlays_, "[PLATFORM=]JSON", "JSON to lay over the platform's request")
            ->group(invocation.shows_all_flags ? "Job" : "");
        app.footer("End with -- COMMAND [ARG...] to give the program, or to replace the job's.");
    }

    /// The platform that `flag` names, else the one that the file names for itself, else the chosen profile's, else
    /// `fallback`. In place of the default cloud comes the one that the job was checked for.
    [[nodiscard]] std::string platform(const Invocation& invocation, const std::string& flag, Platform fallback,
                                       FilePlatform file = {}) const {
        if (!flag.empty()) return flag;
        if (!file.named.name.empty()) return std::string{file.named.name};
        const Profile* profile = chosen(invocation);
        if (profile != nullptr && !profile->platform.name.empty()) return std::string{profile->platform.name};
        const Offering* const own =
            file.offering == nullptr && profile != nullptr ? profile->job.cluster().site().offering_ : file.offering;
        return std::string{
            (fallback == default_platform && file.format.name.empty() ? cloud_platform_of(own) : fallback).name};
    }

    /// A legacy file is checked as what it is, unless a site is given: that is of today's machines and prices.
    [[nodiscard]] std::string platform_for_check(const Invocation& invocation, const std::string& flag,
                                                 FilePlatform file) const {
        if (!flag.empty() || file.format.name.empty()) return platform(invocation, flag, default_platform, file);
        const bool is_legacy = backend_of(file.format.name).site.offering_->prices.size == 0;
        return std::string{is_legacy && (site_file_ || !invocation.profiles.empty()) ? default_platform.name
                                                                                     : file.format.name};
    }

    /// A launcher's own site holds for the files that it is given, if it is of the same provider.
    [[nodiscard]] Site site_for_files(const Invocation& invocation, const Site& of_platform) const {
        const Profile* profile = chosen(invocation);
        return profile != nullptr && same_provider(profile->job.cluster().site(), of_platform)
                   ? profile->job.cluster().site()
                   : of_platform;
    }

    /// The compiled-in job, or else an empty one for the target's site, with the flags laid over it.
    [[nodiscard]] Draft draft(const Invocation& invocation, const Backend& target) const {
        const Site& site = target.site;
        const Profile* profile = chosen(invocation);
        for (const Profile& one : profile == nullptr ? std::span<const Profile>{} : profile->places_) {
            if (one.platform == target.platform) return changed(draft_of(one.job), invocation, target);
        }
        return changed(profile != nullptr ? draft_of(profile->job) : Draft{Cluster{}.chief(MachineConfig{}), site, {}},
                       invocation, target);
    }

    /// The job with the flags laid over it.
    [[nodiscard]] Draft changed(Draft draft, const Invocation& invocation, const Backend& target) const {
        const Site& site = target.site;
        if (is_another_cloud(draft.site, site)) draft.site = within_limits_of(draft.site, site);
        if (site_file_ && !site_) site_ = named_site(*site_file_);
        if (site_) draft.site = within_limits_of(draft.site, *site_);
        draft.cluster = shape_.apply(draft.cluster, draft.site.offering_->takes_any_machine ? site : draft.site);
        draft.cluster = model_.apply(draft.cluster);
        if (is_strict_) draft.site = draft.site.strict();
        options_->apply(draft.options);
        if (!place.region.empty()) draft.options.add(region(runtime(place.region)));
        if (place.is_free) draft.options = without_option(draft.options, option::max_cost);
        if (!invocation.command.empty()) {
            if (const std::string& first = invocation.command[0]; first.starts_with('-')) {
                throw UsageError{
                    fmt::format("what follows -- replaces the whole command, and {0} is no program; to add arguments, "
                                "write --arg={0} and so on for each",
                                shown(first))};
            }
            draft.options.add(command(invocation.command));
            draft.options.add(args());
        }
        if (!added_arguments_.empty()) {
            const Settings so_far = settings_of(unchecked_job(draft));
            draft.options.add(args(so_far.args, added_arguments_));
        }
        for (const std::string& text : overlays_) draft.options.add(read_overlay(text, target));
        applied_defaults.clear();
        if (takes_defaults && target.connect != nullptr) {
            if (!defaults_) defaults_.emplace();
            applied_defaults = defaults_->lay_beneath(draft, target.platform);
        }
        draft.options = with_earlier_jobs(draft.options, target);
        give_own_subfolder(draft, applied_defaults, target);
        return draft;
    }

    /// The places that `flag` names or, if it is empty, those of the chosen profile.
    [[nodiscard]] std::vector<PlaceChoice> places(const Invocation& invocation, const std::string& flag) {
        place = {};
        return places_for(flag, chosen(invocation), invocation.profiles);
    }

    /// The place that the job is being read for.
    PlaceChoice place;

    bool takes_defaults = true;

    /// Those that the last job has got.
    mutable std::vector<AppliedDefault> applied_defaults;

    /// Null if there is no compiled-in job.
    [[nodiscard]] const Profile* chosen(const Invocation& invocation) const {
        if (place.profile != nullptr) return place.profile;
        for (const Profile& profile : invocation.profiles) {
            if (profile_.empty() || profile.name == profile_) return &profile;
        }
        return nullptr;
    }

private:
    /// Reads `JSON`, which is for the target, or `PLATFORM=JSON`.
    static Option<option::overlay> read_overlay(std::string_view text, const Backend& target) {
        for (const std::string_view name : listed_platform_names()) {
            if (text.starts_with(std::string{name} + '=')) return overlay({name}, text.substr(name.size() + 1));
        }
        if (target.render == nullptr || target.connect == nullptr) {
            throw UsageError{"no request is made here, so --overlay needs its platform, as in PLATFORM={...}"};
        }
        return overlay(target.platform, text);
    }

    std::string profile_;
    std::vector<std::string> added_arguments_;
    std::vector<std::string> overlays_;
    std::optional<std::string> site_file_;
    mutable std::optional<Site> site_;  ///< Read once, however many files are checked.
    mutable std::optional<Defaults> defaults_;
    ShapeFlags shape_;
    ModelFlags model_;
    bool is_strict_ = false;
    std::optional<OptionFlags> options_;
};

}  // namespace trainspec::detail::cli
