#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/platform/replica_start.hpp>
#include <trainspec/platform/scheduler_rules.hpp>
#include <trainspec/platform/ssh/options.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::ssh {

inline constexpr std::size_t most_hosts = 32;

/// Each text may name several hosts, with commas between.
inline std::vector<std::string> host_names(const std::vector<std::string>& texts) {
    std::vector<std::string> names;
    for (const std::string& text : texts) {
        for (const std::string_view name : split(text, ',')) names.emplace_back(trimmed(name));
    }
    return names;
}

inline std::vector<std::string> hosts_of(const Settings& settings) { return host_names(settings[option::hosts]); }

inline bool runs_image(const Settings& settings) { return !settings.image.empty() || !settings.repository.empty(); }

inline std::chrono::seconds lost_after(const Settings& settings) {
    return settings[option::lost_after].value_or(std::chrono::minutes{1});
}

inline void hosts_can_be_used(const std::vector<std::string>& hosts, long long replicas, Problems& found) {
    if (hosts.empty()) return found.error("ssh-hosts", "the job names no host; add ssh::hosts(...) or --hosts");
    if (const long long wanted = std::max<long long>(std::ssize(hosts), replicas);
        wanted > static_cast<long long>(most_hosts)) {
        return found.error("ssh-hosts",
                           "SSH takes at most {} hosts, not {}; for more, install Slurm on them and use --on slurm",
                           most_hosts, wanted);
    }
    for (auto host = hosts.begin(); host != hosts.end(); ++host) {
        // The user's configuration may put the name into a shell command, as a ProxyCommand does.
        if (host->empty() || host->starts_with('-') || !rules::is_word(*host, "._-@:/[]%+")) {
            found.error("ssh-hosts", "{} is no host's name; write NAME, USER@NAME or ssh://NAME:PORT", shown(*host));
        } else if (std::find(hosts.begin(), host, *host) != host) {
            found.error("ssh-hosts", "{} is named twice; for several processes on a host, use nproc_per_node",
                        shown(*host));
        }
    }
    if (replicas > std::ssize(hosts)) {
        found.error("ssh-hosts",
                    "each of the job's {} replicas needs a host, and it names {}; name more, or use nproc_per_node",
                    replicas, hosts.size());
    }
}

inline void there_is_something_to_run(const Job& job, const Settings& settings, Problems& found) {
    if (images::is_built(settings)) {
        images::image_can_be_made(job, settings, found);
    } else if (settings.command.empty() && (!runs_image(settings) || settings.processes() != 1)) {
        found.error("command-missing",
                    "over SSH only an image's one process can do without a command; add command(...) or -- COMMAND");
    }
    if (!runs_image(settings) &&
        !(settings.requirements.empty() && settings[option::packages].empty() && settings.cmake.empty())) {
        found.warning(
            "option-ignored",
            "nothing is installed or built on a host, so requirements, packages and cmake need repository(...)");
    }
}

inline void files_can_be_sent(const Settings& settings, Problems& found) {
    for (const std::string& path : settings.attach) images::path_is_in_the_context(path, found);
    for (const std::string& path : settings[option::files]) images::path_is_in_the_context(path, found);
    for (const Dataset& dataset : settings.datasets) {
        if (!dataset.path.empty() && !dataset.path.starts_with('/'))
            images::path_is_in_the_context(dataset.path, found);
    }
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_scheduler(job, settings, "SSH");
    const Checked& shape = job.cluster();
    hosts_can_be_used(hosts_of(settings), running_replicas(shape), found);
    there_is_something_to_run(job, settings, found);
    files_can_be_sent(settings, found);
    if (lost_after(settings).count() < 1 || lost_after(settings) > std::chrono::days{1})
        found.error("ssh-hosts", "lost_after is from 1s to 1d, not {}s", lost_after(settings).count());
    for (const Role role : running_roles) {
        const Accelerator kind = shape.hardware(role).accelerator;
        if (catalog::uses_rocm(kind)) {
            found.warning("ssh-accelerator",
                          "only NVIDIA's GPUs are counted, so the job takes each host's first {}, busy or not",
                          to_string(kind));
        } else if (kind != Accelerator::none && !catalog::is_gpu(kind)) {
            found.error("ssh-accelerator", "SSH runs on processors and GPUs, not on {}; ask for GPUs", to_string(kind));
        }
    }
    if (is_uri(settings.output_dir)) {
        found.warning("option-ignored", "SSH does not write to {}; the output stays in the job's folder on each host",
                      shown(settings.output_dir));
    }
    return found;
}

}  // namespace trainspec::detail::ssh
