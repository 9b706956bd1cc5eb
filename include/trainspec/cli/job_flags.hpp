#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
        add_job_flags(app);
        add_image_flags(app);
        app.footer("End with -- COMMAND [ARG...] to give the program, or to replace the job's.");
    }

    /// The platform that `flag` names, else the chosen profile's, else `fallback`.
    [[nodiscard]] std::string platform(const Invocation& invocation, const std::string& flag, Platform fallback) const {
        if (!flag.empty()) return flag;
        const Profile* profile = chosen(invocation);
        return std::string{profile != nullptr && !profile->platform.name.empty() ? profile->platform.name
                                                                                 : fallback.name};
    }

    /// The job from `file`, else the compiled-in one, else an empty one for `site`; with the flags laid over it.
    [[nodiscard]] Draft draft(const Invocation& invocation, const std::string& file, const Site& site) const {
        const Profile* profile = chosen(invocation);
        Draft draft = !file.empty()        ? read_job_file(file)
                      : profile != nullptr ? draft_of(profile->job)
                                           : Draft{Cluster{}.chief(MachineConfig{}), site, {}};
        draft.cluster = shape_.apply(draft.cluster, draft.site.offering_->takes_any_machine ? site : draft.site);
        add_options(draft.options, invocation.command);
        return draft;
    }

private:
    [[nodiscard]] const Profile* chosen(const Invocation& invocation) const {
        for (const Profile& profile : invocation.profiles) {
            if (profile_.empty() || profile.name == profile_) return &profile;
        }
        return nullptr;
    }

    static std::string flag_for(Key key) {
        std::string flag = "--" + std::string{name_of(key)};
        std::replace(flag.begin(), flag.end(), '_', '-');
        return flag;
    }

    CLI::Option* add_text(CLI::App& app, Key key, const char* value, const char* help) {
        return add_single(app, flag_for(key), texts_[key], value, help);
    }

    CLI::Option* add_list(CLI::App& app, Key key, const char* value, const char* help) {
        return add_repeated(app, flag_for(key), lists_[key], value, help);
    }

    void add_job_flags(CLI::App& app) {
        for (CLI::Option* option : {
                 add_text(app, Key::name, "NAME", "The name that people see"),
                 add_text(app, Key::image, "IMAGE", "A ready container image"),
                 add_single(app, "--machine", shape_.machine, "TYPE",
                            "The chief's and workers' machine, such as n1-standard-8"),
                 add_single(app, "--accelerator", shape_.accelerator, "TYPE:N",
                            "Their GPUs: l4:2, NVIDIA_L4:2 or none"),
                 add_single(app, "--tpu", shape_.tpu, "SLICE", "A TPU slice, such as v5litepod-16"),
                 add_single(app, "--workers", shape_.workers, "N", "Workers beside the chief"),
                 add_single(app, "--ps", shape_.parameter_servers, "N", "Parameter servers"),
                 add_single(app, "--nproc", nproc_, "N", "Processes on each replica, each with one GPU"),
                 add_text(app, Key::project, "ID", "The Google Cloud project"),
                 add_text(app, Key::region, "REGION", "The region, such as us-central1"),
                 add_repeated(app, "--env", variables_, "K=V", "A variable for every replica"),
                 add_repeated(app, "--secret", secrets_, "K=REFERENCE", "A variable that the job fills from a secret"),
                 add_repeated(app, "--label", labels_, "K=V", "A label"),
                 add_repeated(app, "--dataset", datasets_, "K=PLACE", "A dataset's name, and its path or gs:// URI"),
                 add_single(app, "--timeout", timeout_, "TIME", "The time limit, such as 90s, 2h or 1h30m"),
                 add_single(app, "--max-cost", max_cost_, "USD", "A cap on the total cost, which becomes a time limit"),
                 add_text(app, Key::working_dir, "FOLDER", "Where the command runs, and what an image is built from"),
                 add_text(app, Key::output_dir, "FOLDER", "Where the model, checkpoints and logs go"),
                 add_text(app, Key::service_account, "EMAIL", "The Google service account to run as"),
             }) {
            option->group("Job");
        }
    }

    void add_image_flags(CLI::App& app) {
        for (CLI::Option* option : {
                 add_text(app, Key::repository, "PLACE", "Build the image from source, and push it here"),
                 add_single(app, "--builder", builder_, "NAME",
                            "docker, podman, buildah or cloud_build; the first at hand by default"),
                 add_text(app, Key::base_image, "IMAGE", "The image to start from"),
                 add_text(app, Key::tensorflow, "VERSION", "Start from TensorFlow's image"),
                 add_text(app, Key::requirements, "FILE", "Python requirements to install"),
                 add_list(app, Key::cmake, "WORD", "The CMake target to compile, and then each argument for CMake"),
                 add_text(app, Key::compiler_image, "IMAGE", "The image to compile in"),
                 add_text(app, Key::cache_image, "IMAGE", "An image whose layers may be reused"),
                 add_list(app, Key::packages, "NAME", "A package for apt to install"),
                 add_list(app, Key::build_packages, "NAME", "A package that only compiling needs"),
                 add_list(app, Key::libraries, "NAME", "A library that is opened at run time"),
                 add_list(app, Key::files, "PATH", "A file or folder to pack beside a compiled program"),
                 add_list(app, Key::attach, "FILE", "A file to send with the job, and not in its image"),
                 add_text(app, Key::commit, "REVISION", "Build from this git commit"),
                 add_text(app, Key::staging, "URI", "The gs:// folder for Cloud Build's source and attached files"),
                 app.add_flag("--clean-environment", is_clean_, "Run locally with only what the job declares"),
             }) {
            option->group("Image");
        }
    }

    void add_options(Entries& options, const std::vector<std::string>& words) const {
        const auto replace = [&options](const Entries& option) {
            options.add(Entries{Key::override_mark});
            options.add(option);
        };
        for (const TextOption& option : text_options) {
            const auto given = texts_.find(option.key);
            if (given == texts_.end()) continue;
            if (const std::optional<std::string>& text = given->second) replace(option.entries(*text));
        }
        for (const ListOption& option : list_options) {
            const auto given = lists_.find(option.key);
            if (given != lists_.end() && !given->second.empty()) replace(option.entries(given->second));
        }
        if (builder_) replace(builder(choice_flag<Builder>("--builder", *builder_, builder_names)).entries);
        if (is_clean_) replace(clean_environment().entries);
        for (const std::string& text : secrets_) {
            const auto [variable, reference] = split_pair("--secret", text);
            replace(secret(runtime(variable), runtime(reference)).entries);
        }
        for (const std::string& text : variables_) {
            const auto [variable, value] = split_pair("--env", text);
            replace(env(runtime(variable), value).entries);
        }
        for (const std::string& text : labels_) {
            const auto [key, value] = split_pair("--label", text);
            replace(label(runtime(key), runtime(value)).entries);
        }
        for (const std::string& text : datasets_) {
            const auto [id, place] = split_pair("--dataset", text);
            replace(dataset(runtime(id), runtime(place)).entries);
        }
        if (const std::optional<int> count = count_flag("--nproc", nproc_)) replace(nproc(*count).entries);
        if (max_cost_) {
            const std::optional<double> usd = parse_number<double>(*max_cost_);
            if (!usd) throw UsageError{"--max-cost takes a number of US dollars, not " + shown(*max_cost_)};
            replace(max_cost(*usd).entries);
        }
        if (timeout_) {
            replace(timeout(std::chrono::ceil<std::chrono::seconds>(duration_flag("--timeout", *timeout_))).entries);
        }
        if (!words.empty()) {
            replace(command(words).entries);
            replace(args().entries);
        }
    }

    std::string profile_;
    ShapeFlags shape_;
    std::map<Key, std::optional<std::string>> texts_;
    std::map<Key, std::vector<std::string>> lists_;
    std::optional<std::string> builder_;
    bool is_clean_ = false;
    std::vector<std::string> variables_;
    std::vector<std::string> secrets_;
    std::vector<std::string> labels_;
    std::vector<std::string> datasets_;
    std::optional<std::string> timeout_;
    std::optional<std::string> nproc_;
    std::optional<std::string> max_cost_;
};

}  // namespace trainspec::detail::cli
