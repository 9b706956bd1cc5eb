#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/cli/diagnostic_text.hpp>

namespace trainspec::detail::cli {

/// A job file without an image can be checked and rendered, but not sent anywhere.
inline void refuse_placeholder_image(const Job& job, const Backend& backend) {
    if (backend.is_remote && job.image() == rules::placeholder_image) {
        throw InvalidSpec{"[image-missing] the file names no image that can be used; give one with --image"};
    }
}

struct JobToRun {
    JobReport first;            ///< For its only place, or its first.
    std::vector<Place> places;  ///< Empty unless it has several.

    [[nodiscard]] const Backend& backend() const {
        return places.empty() ? *first.backend : backend_of(first_of_platform.name);
    }

    void refuse_placeholder_images() const {
        refuse_placeholder_image(*first.job, *first.backend);
        for (const Place& place : places) refuse_placeholder_image(place.job, backend_of(place.platform));
    }
};

/// The file and flags of a verb that acts on a job.
class JobInput {
public:
    void add_to(CLI::App& app, const Invocation& invocation) {
        app.add_option("FILE", path, "A job file; - is standard input")->type_name("");
        add_single(app, "--document", document_, "N", "Which job of a file that has several, from 1");
        flags.add_to(app, invocation);
    }

    /// It prints nothing.
    [[nodiscard]] FileReport check(const Invocation& invocation, JobChecker::Choose choose) const {
        JobChecker checker{flags, invocation, std::move(choose)};
        checker.document = count_flag("--document", document_);
        checker.takes_bare_shapes = takes_bare_shapes;
        checker.takes_search = takes_search;
        return checker(path);
    }

    /// Prints the problems, and throws `Refused` if one is an error. Every report then has its job.
    [[nodiscard]] FileReport read(const Invocation& invocation, JobChecker::Choose choose) const {
        FileReport file = check(invocation, std::move(choose));
        if (const int status = report(file, invocation.console); status != exit_success) throw Refused{status};
        return file;
    }

    [[nodiscard]] Job read_one(const Invocation& invocation, const Backend& target) const {
        return *only_job(read(invocation, [&target](FilePlatform /*file*/) -> const Backend& { return target; })).job;
    }

    /// For the verbs that start jobs: the places are `flag`'s, the file's or the profile's, and else this machine.
    [[nodiscard]] JobToRun read_to_run(const Invocation& invocation, const std::string& flag) {
        JobToRun result;
        for (const PlaceChoice& place : flags.places(invocation, flag)) {
            flags.place = place;
            const FileReport file = read(invocation, [&](FilePlatform own) -> const Backend& {
                const Backend& backend = backend_of(flags.platform(invocation, place.platform, on::local, own));
                static_cast<void>(
                    backend.connect(JobRecords{}));  // A platform that takes no jobs says so before all else.
                return backend;
            });
            const JobReport& report = only_job(file);
            if (!result.first.job) result.first = report;
            if (place.is_one_of_several) result.places.push_back({place.name, place.platform, *report.job});
        }
        flags.place = {};
        return result;
    }

    std::string path;
    JobFlags flags;
    bool takes_bare_shapes = false;  ///< This and the next are passed on to the `JobChecker`.
    bool takes_search = false;

private:
    std::optional<std::string> document_;
};

}  // namespace trainspec::detail::cli
