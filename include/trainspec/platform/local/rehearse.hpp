#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/platform/driver.hpp>
#include <trainspec/platform/local/backend.hpp>
#include <trainspec/platform/local/client.hpp>
#include <trainspec/platform/local/containers.hpp>
#include <trainspec/workspace/image/build.hpp>

// A rehearsal is a local job whose replicas are the containers of another platform's request.

namespace trainspec::detail::local {

/// Buildah shares its images with Podman, which is the one that can run them.
inline Builder choose_engine(const Settings& settings) {
    const bool has_podman = find_program("podman").has_value();
    const bool wants_podman =
        settings[option::builder] == Builder::podman || settings[option::builder] == Builder::buildah;
    // Docker's client is often installed where no engine runs.
    if (!(wants_podman && has_podman) && find_program("docker") && run_tool({{"docker", "version"}}).ok())
        return Builder::docker;
    if (has_podman) return Builder::podman;
    throw ToolError{
        "a rehearsal runs containers, and nothing here can: install Podman (on Debian and Ubuntu, apt install podman), "
        "or start Docker"};
}

/// No secret store is asked. A variable of this machine stands in for each secret.
inline std::vector<NamedText> stand_in_secrets(std::vector<NamedText> secrets) {
    std::erase_if(secrets, [](const NamedText& secret) { return place_of_secret(secret.value).is_in(secret_in_file); });
    for (auto& [name, value] : secrets) {
        const std::optional<std::string> own = lookup(name.c_str());
        if (!own)
            refuse("[rehearsal] a rehearsal asks no secret store; set a variable of the secret's name on this machine",
                   name);
        value = *own;
    }
    return secrets;
}

/// Does now, where the user hears of it and can interrupt it, what would otherwise fail or take long in the background.
inline void prepare_containers(const std::vector<Container>& containers, Builder engine, const Monitor& monitor) {
    constexpr std::size_t most = 250;  // A network has that many addresses.
    if (containers.size() > most)
        throw InvalidSpec{fmt::format("[rehearsal] a rehearsal has at most {} containers, not {}; ask for fewer", most,
                                      containers.size())};
    std::set<std::string> wanted;
    for (const Container& container : containers) {
        wanted.insert(images::with_registry(container.image));
        for (const Mount& mount : container.mounts) {
            if (!fs::exists(mount.source))
                refuse("[rehearsal] there is no such file or folder to mount; correct its path", mount.source.native());
            if (mount.source.native().find(':') != std::string::npos)
                refuse("[rehearsal] a path with a colon cannot be mounted; rename it", mount.source.native());
        }
    }
    for (const std::string& image : wanted) {
        if (run_tool({{images::name_of(engine), "image", "inspect", image}}).ok()) continue;
        images::run_builder(engine, {"pull", image}, "cannot pull " + image, monitor);
    }
    const bool wants_gpus =
        std::any_of(containers.begin(), containers.end(), [](const Container& one) { return one.gpus != 0; });
    if (wants_gpus && visible_gpus(this_environment()).value_or(images::Words{}).empty())
        monitor.tell("this machine has no GPU, so the containers get none");
}

class RehearsalClient final : public LocalClient {
public:
    RehearsalClient(const JobRecords& records, const Backend& target, StandIns stand_ins)
        : LocalClient{records}, target_{target}, stand_ins_{std::move(stand_ins)} {}

    /// A rehearsal writes only to stand-ins.
    std::vector<OutputSite> output_sites(const Settings& /*settings*/, const Monitor& /*monitor*/) override {
        return {};
    }

    Send stage(PendingJob& pending) override {
        const Job& job = pending.job;
        const Settings& settings = settings_.emplace(settings_of(job));
        const SubmitOptions& options = pending.options;
        Record& record = pending.record;
        const Builder engine = choose_engine(settings);
        const std::vector<NamedText> secrets = stand_in_secrets(settings.secrets);
        const fs::path spare = records().folder(record.id) / "mounts";
        StandInFolders& folders = folders_.emplace(stand_ins_, spare);
        const std::string image =
            images::is_built(settings)
                ? images::build_unpushed(job, settings, engine, build_options_of(options, records()))
                : settings.image;
        const Rehearsal plan = target_.rehearse({job, settings, record.id, image, folders});
        prepare_containers(plan.containers(1), engine, options.monitor);
        folders.refuse_unused();
        record.details = {{"rehearses", target_.platform.name}, {"image", image}, {"mounts", spare.native()}};
        if (fs::exists(spare)) options.monitor.tell("storage that has no stand-in is kept under " + spare.native());
        return stage_launch(pending, {.workload = std::make_unique<LocalContainers>(images::name_of(engine), record.id,
                                                                                    plan.containers, secrets),
                                      .ending = plan.ending,
                                      .retry = plan.retry,
                                      .timeout = plan.timeout,
                                      .stop_grace = plan.stop_grace,
                                      .directory = {},
                                      .secrets = secrets});
    }

private:
    const Backend& target_;
    StandIns stand_ins_;
    std::optional<Settings> settings_;  ///< The plan refers to this and to the folders.
    std::optional<StandInFolders> folders_;
};

/// A driver for one local job, which must pass the target's rules. Throws `InvalidSpec` if that runs no containers.
inline Driver rehearsal_driver(const Backend& target, StandIns stand_ins) {
    if (target.rehearse == nullptr) {
        std::vector<std::string_view> names;
        for (const Backend* other : included_backends()) {
            if (other->rehearse != nullptr) names.push_back(other->platform.name);
        }
        throw InvalidSpec{fmt::format(
            "[rehearsal] {}: only the platforms that run containers, {}, can be rehearsed; choose one with --on",
            target.platform.name, fmt::join(names, " and "))};
    }
    Backend rehearsed = backend;
    rehearsed.check = target.check;
    return {rehearsed, JobRecords{}, std::make_shared<RehearsalClient>(JobRecords{}, target, std::move(stand_ins))};
}

}  // namespace trainspec::detail::local
