#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/platform/ssh/connection.hpp>
#include <trainspec/platform/survey.hpp>

namespace trainspec::detail::ssh {

/// Shell code that defines `is_claimed FILE`. A job claims a GPU by a link to its own folder, because it may not use
/// the GPU for minutes after its start. The claim holds while the job runs, or is being looked after.
inline constexpr const char* claim_function = R"sh(is_claimed() {
  owner=$(readlink "$1") || return
  [ -n "$(find "$owner/alive" -mmin -2 2>/dev/null)" ] || printf '%s/\n' "$owner" | grep -qsFf - /proc/[0-9]*/cmdline
}
)sh";

inline constexpr const char* describe_host = R"sh(exec 2>/dev/null
set -- $SSH_CONNECTION
echo "home $HOME"; echo "address $3"; echo "name $(uname -n)"; echo "system $(uname -s)"; echo "machine $(uname -m)"
ip -o address | grep -F " $3/" | { read -r _ name _ && echo "interface $name"; }
echo "cores $(nproc)"
read -r _ kilobytes _ </proc/meminfo && echo "memory $kilobytes"
for name in podman docker; do command -v $name >/dev/null && echo "engine $name" && break; done
for name in tar gzip setsid grep find stat cksum; do command -v $name >/dev/null || echo "lacks $name"; done
)sh";

inline constexpr const char* describe_gpus = R"sh(
nvidia-smi --query-gpu=index,uuid,memory.total,memory.used,name --format=csv,noheader,nounits | while read -r index uuid rest; do
  echo "gpu $index $uuid $rest"
  is_claimed "$HOME/.trainspec/gpus/${uuid%,}" && echo "busy ${uuid%,}"
done
nvidia-smi --query-compute-apps=gpu_uuid --format=csv,noheader | while read -r uuid; do echo "busy $uuid"; done
)sh";

struct Gpu {
    std::string index;
    std::string uuid;
    std::string name;
    double memory_gb = 0;
    bool is_busy = false;
};

/// What a host has told of itself.
struct Host {
    std::string name;
    std::string failure = {};  ///< Why it has told nothing, if so.
    std::map<std::string, std::string, std::less<>> facts = {};
    std::vector<Gpu> gpus = {};

    static std::string script(bool with_gpus) {
        return std::string{describe_host} + (with_gpus ? std::string{claim_function} + describe_gpus : "") + "true";
    }

    static Host read(const std::string& name, const Answer& answer) {
        Host host{name, answer.has_arrived ? "" : answer.text};
        for (const std::string_view line : split(answer.has_arrived ? std::string_view{answer.text} : "", '\n')) {
            const std::string_view key = line.substr(0, line.find(' '));
            const std::string_view value = line.substr(std::min(line.size(), key.size() + 1));
            if (key == "gpu") host.add_gpu(value);
            for (Gpu& gpu : host.gpus) gpu.is_busy = gpu.is_busy || (key == "busy" && gpu.uuid == value);
            host.facts.emplace(key, value);
        }
        return host;
    }

    /// Empty if the host has not told it.
    [[nodiscard]] std::string fact(std::string_view key) const {
        const auto found = facts.find(key);
        return found == facts.end() ? "" : found->second;
    }

    /// True if the host was reached, but the login or its key is wrong. Waiting does not mend that.
    [[nodiscard]] bool refuses_login() const {
        return holds_any(failure, {"Permission denied", "Host key verification failed", "authentication failures",
                                   "bad configuration"});
    }

    /// Nothing for one that no job runs on.
    [[nodiscard]] std::optional<Architecture> architecture() const {
        if (fact("system") != "Linux") return std::nullopt;
        if (fact("machine") == "x86_64") return Architecture::x86_64;
        return fact("machine") == "aarch64" ? std::optional{Architecture::arm64} : std::nullopt;
    }

    /// Where the other hosts reach it: the address that the login came in on, unless that was through a tunnel.
    [[nodiscard]] std::string address() const { return is_tunnelled() ? fact("name") : fact("address"); }

    /// The network interface that has this address. It may be empty.
    [[nodiscard]] std::string interface() const { return is_tunnelled() ? "" : fact("interface"); }

private:
    [[nodiscard]] bool is_tunnelled() const {
        const std::string local = fact("address");
        return local.empty() || local.starts_with("127.") || local == "::1";
    }

    /// A process in a container may be hidden from nvidia-smi, but its memory shows. A desktop takes less than this.
    void add_gpu(std::string_view row) {
        const std::vector<std::string_view> cells = split(row, ',');
        if (cells.size() < 5 || !parse_number<int>(cells[0]) || !rules::is_word(trimmed(cells[1]), "-")) return;
        const double total = read_real(trimmed(cells[2])).value_or(0);
        const double used = read_real(trimmed(cells[3])).value_or(0);
        gpus.push_back({std::string{cells[0]}, std::string{trimmed(cells[1])}, std::string{trimmed(cells[4])},
                        std::ceil(total / 1024), used > std::max(total / 10, 1024.0)});
    }
};

/// Asks the hosts to describe themselves. `read_hosts` takes the answers, so other work can be done in between.
inline Connections greet(const std::vector<std::string>& names, bool with_gpus) {
    if (!find_program("ssh")) throw_unreachable(ToolError{"ssh is not on the PATH; install OpenSSH's client"});
    Connections connections = connections_to(names);
    for (const auto& connection : connections) connection->ask(Host::script(with_gpus));
    return connections;
}

/// The hosts in their order. It stops waiting for the later ones once the first ones `are_enough`.
inline std::vector<Host> read_hosts(const Connections& connections, const Monitor& monitor,
                                    const std::function<bool(const std::vector<Host>&)>& are_enough = nullptr) {
    std::map<std::size_t, Answer> answers;
    std::vector<Host> hosts;
    const auto take = [&](std::size_t index, Answer answer) {
        for (answers.emplace(index, std::move(answer)); answers.contains(hosts.size());)
            hosts.push_back(Host::read(connections[hosts.size()]->host(), answers.at(hosts.size())));
        return !are_enough || !are_enough(hosts);
    };
    gather(connections, std::chrono::minutes{1}, monitor, take);
    while (hosts.size() != connections.size() &&
           take(hosts.size(), {false, 255, "it did not answer within a minute"})) {
    }
    return hosts;
}

}  // namespace trainspec::detail::ssh
