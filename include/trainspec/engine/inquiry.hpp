#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/retry.hpp>
#include <trainspec/engine/requests.hpp>
#include <trainspec/workspace/image/base.hpp>
#include <trainspec/workspace/image/program.hpp>
#include <trainspec/workspace/image/service.hpp>

namespace trainspec::detail {

struct OnlineFindings {
    OnlineReport& report;

    void error(const char* rule, std::string message, std::string cure) const {
        add({Severity::error, rule, std::move(message), std::move(cure)});
    }
    void warning(const char* rule, std::string message, std::string cure) const {
        add({Severity::warning, rule, std::move(message), std::move(cure)});
    }
    void note(std::string text) const { report.notes.push_back(std::move(text)); }

private:
    void add(OnlineProblem problem) const {
        const auto is_same = [&problem](const OnlineProblem& other) { return other.message == problem.message; };
        if (std::none_of(report.problems.begin(), report.problems.end(), is_same))
            report.problems.push_back(std::move(problem));
    }
};

/// The questions to a platform about one job, which must have passed its rules. No question changes anything.
struct Inquiry : OnlineFindings {
    const Job& job;
    const Settings& settings;
    const Monitor& monitor;
    /// Somebody waits to submit. So slow questions are left out, and so are those about things that may yet be made.
    bool is_quick = false;

    /// Runs one step. One that fails has found nothing, since a user may run jobs without being allowed to ask.
    void ask(const std::string& subject, const std::function<void()>& step) const {
        try {
            with_retries(monitor, step, is_quick ? RetryLimit{1} : brief_retries);
        } catch (const PlatformError& failure) {
            warning("online-unchecked", fmt::format("{} could not be checked: {}", subject, failure.what()),
                    "the job may start all the same");
        }
    }

    /// Looks for the job's ready image in its registry.
    void ask_for_image() const {
        if (is_quick || settings.image.empty()) return;
        const rules::ImageParts parts = rules::split_image(settings.image);
        const std::string_view reference = !parts.digest.empty() ? parts.digest
                                           : !parts.tag.empty()  ? parts.tag
                                                                 : ":latest";
        ask("the image", [&] {
            if (!images::service().exists(images::with_registry(settings.image), std::string{reference.substr(1)},
                                          monitor))
                error("online-image", "there is no image " + settings.image, "check its name and its tag, or push it");
        });
    }

    /// The buckets of that scheme which the job names.
    [[nodiscard]] std::set<std::string> buckets(std::string_view scheme, std::vector<std::string> more = {}) const {
        more.insert(more.end(), {settings.output_dir, settings[option::staging]});
        for (const Dataset& dataset : settings.datasets) more.push_back(dataset.uri);
        std::set<std::string> names;
        for (const std::string& place : more) {
            if (is_uri(place) && ObjectPath::of(place).scheme == scheme) names.insert(ObjectPath::of(place).bucket);
        }
        return names;
    }
};

/// Whether another place might take the job that this problem stops here.
inline bool is_lack_of_capacity(const OnlineProblem& problem) {
    return problem.rule == "online-capacity" || problem.rule == "online-quota" || problem.rule == "online-unreachable";
}

/// Throws a report's errors as one failed submit, of which the `failure()` is `no_capacity` unless one is a mistake.
[[noreturn]] inline void throw_obstacles(const OnlineReport& report) {
    std::string text;
    bool has_mistake = false;
    bool is_unreachable = true;
    for (const OnlineProblem& problem : report.problems) {
        if (problem.severity != Severity::error) continue;
        text += fmt::format("{}[{}] {}; {}", text.empty() ? "" : "\n", problem.rule, problem.message, problem.cure);
        has_mistake = has_mistake || !is_lack_of_capacity(problem);
        is_unreachable = is_unreachable && problem.rule == "online-unreachable";
    }
    if (is_unreachable) throw_unreachable(PlatformError{text});
    throw PlatformError{text, false, has_mistake ? SubmitFailure::refused : SubmitFailure::no_capacity};
}

}  // namespace trainspec::detail
