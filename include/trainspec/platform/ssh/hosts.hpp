#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/text.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/engine/survey.hpp>

namespace trainspec::detail::ssh {

/// The words that run a command on the host. The user's configuration holds for all else, and so for host keys.
inline std::vector<std::string> ssh_command(const std::string& host, const std::string& command) {
    std::vector<std::string> words{"ssh", "-T", "-x"};
    // Nobody is there to answer a prompt, and a dead connection must end by itself.
    for (const char* option : {"BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "ConnectTimeout=15",
                               "ServerAliveInterval=5", "ServerAliveCountMax=3"})
        words.insert(words.end(), {"-o", option});
    words.insert(words.end(), {"--", host, command});
    return words;
}

/// What came of one script.
struct Answer {
    bool has_arrived = false;  ///< If not, the connection has ended, and `text` has the words of ssh.
    int status = 0;
    std::string text = {};

    /// The script's output. If it has failed, this throws a `ToolError` that starts with `doing`.
    [[nodiscard]] std::string text_or(const std::string& doing) const {
        if (has_arrived && status == 0) return text;
        throw ToolError{fmt::format("{}: {}", doing, trimmed(text)), !has_arrived};
    }
};

/// A shell on one host, which runs one script after another. Scripts travel on its standard input, and so on no command
/// line. It logs in when it is first asked, and again after the connection has dropped. Nothing here blocks.
class Connection {
public:
    explicit Connection(std::string host) : host_{std::move(host)} {}
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    Connection(Connection&&) = delete;
    Connection& operator=(Connection&&) = delete;
    ~Connection() { close(); }

    [[nodiscard]] const std::string& host() const { return host_; }

    /// True from `ask` until the answer has been taken.
    [[nodiscard]] bool is_busy() const { return is_busy_; }

    /// Any earlier script that has not been answered is given up.
    void ask(const std::string& script) {
        if (is_busy_) close();
        if (!socket_) open();
        // The marks set the output apart from whatever the user's login files print.
        unsent_ = fmt::format("echo {0}; (\n{1}\n) </dev/null 2>&1; printf '\\n{0} %03d\\n' $?\n", mark_, script);
        received_.clear();
        is_busy_ = true;
        exchange();
    }

    /// Nothing while the answer is under way.
    [[nodiscard]] std::optional<Answer> take() {
        if (!is_busy_) return std::nullopt;
        const bool is_open = exchange();
        const std::size_t end = received_.size() - std::min(received_.size(), mark_.size() + 6);
        if (std::string_view{received_}.substr(end).starts_with('\n' + mark_ + ' ') && received_.ends_with('\n')) {
            const std::size_t start = received_.find(mark_) + mark_.size() + 1;
            is_busy_ = false;
            return Answer{true, std::stoi(received_.substr(received_.size() - 4)),
                          received_.substr(start, end - start)};
        }
        if (is_open) return std::nullopt;
        close();
        ::lseek(errors_.get(), 0, SEEK_SET);
        const std::string said = read_all(errors_.get(), "the errors of ssh");
        return Answer{false, 255,
                      trimmed(said).empty() ? "the connection has ended"
                                            : std::string{trimmed(split(trimmed(said), '\n').back())}};
    }

    /// The entry for `poll`, which ignores it unless an answer is awaited.
    [[nodiscard]] pollfd watched() const {
        return {is_busy_ ? socket_.get() : -1, static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    }

    void close() {
        is_busy_ = false;
        if (!socket_) return;
        socket_.close();
        ::kill(-process_, SIGTERM);
        wait_for(process_);
    }

private:
    /// With a socket, unlike a pipe, writing to an ssh that has ended raises no signal.
    void open() {
        int ends[2];
        if (linux_calls::open_socket_pair(ends) != 0) throw_errno("cannot make a socket");
        Descriptor own{ends[0]};
        const Descriptor other{ends[1]};
        errors_ = memory_file("");
        process_ = spawn({.argv = ssh_command(host_, "sh"),
                          .input = other.get(),
                          .output = other.get(),
                          .errors = errors_.get(),
                          .own_group = true});
        socket_ = std::move(own);
    }

    /// Returns false once ssh has ended.
    bool exchange() {
        const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
        while (true) {
            char buffer[65'536];
            const ssize_t count = ::recv(socket_.get(), buffer, sizeof buffer, MSG_DONTWAIT);
            if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
            received_.append(buffer, static_cast<std::size_t>(count));
        }
    }

    std::string host_;
    std::string mark_ = fmt::format("trainspec-{:08x}{:08x}", std::random_device{}(), std::random_device{}());
    pid_t process_ = 0;
    Descriptor socket_;
    Descriptor errors_;
    std::string unsent_;
    std::string received_;
    bool is_busy_ = false;
};

using Connections = std::vector<std::unique_ptr<Connection>>;

inline Connections connections_to(const std::vector<std::string>& hosts) {
    Connections all;
    for (const std::string& host : hosts) all.push_back(std::make_unique<Connection>(host));
    return all;
}

/// Passes answers to `take(index, answer)` as they come, until none is awaited, the time is up or `take` returns false.
inline void gather(const Connections& connections, Clock::Duration longest, const Monitor& monitor,
                   const std::function<bool(std::size_t, Answer)>& take) {
    const auto is_busy = [](const auto& connection) { return connection->is_busy(); };
    for (const Clock::Instant end = monitor.clock.now() + longest;
         std::any_of(connections.begin(), connections.end(), is_busy) && monitor.clock.now() < end; monitor.check()) {
        std::vector<pollfd> watched;
        for (const auto& connection : connections) watched.push_back(connection->watched());
        ::poll(watched.data(), watched.size(), 100);
        for (std::size_t i = 0; i != connections.size(); ++i) {
            std::optional<Answer> answer = connections[i]->take();
            if (answer && !take(i, std::move(*answer))) return;
        }
    }
}

/// Runs `script(index)` on all hosts at once, and returns their answers in order.
inline std::vector<Answer> ask_all(const Connections& connections,
                                   const std::function<std::string(std::size_t)>& script, const Monitor& monitor,
                                   Clock::Duration longest = std::chrono::minutes{30}) {
    for (std::size_t i = 0; i != connections.size(); ++i) connections[i]->ask(script(i));
    std::vector<Answer> answers(connections.size(), {false, 255, "it did not answer in time"});
    gather(connections, longest, monitor, [&answers](std::size_t i, Answer answer) {
        answers[i] = std::move(answer);
        return true;
    });
    return answers;
}

/// Runs one script on a connection of its own.
inline Answer run_on(const std::string& host, const std::string& script, const Monitor& monitor) {
    return ask_all(
        connections_to({host}), [&script](std::size_t /*only*/) { return script; }, monitor)[0];
}

/// Runs a command on the host, with the rest of the file as its input.
inline void send_to(const std::string& host, const Descriptor& file, const std::string& command,
                    const Monitor& monitor) {
    const ToolResult result =
        run_tool({.argv = ssh_command(host, command), .monitor = monitor, .input_file = file.get()});
    static_cast<void>(result.output_or("cannot send files to " + host, exit_code(result.status) == 255));
}

/// Shell code that defines `is_claimed FILE`. A job claims a GPU by a link to its own folder, because it may not use
/// the GPU for minutes after its start. The claim holds while the job runs, or is being looked after.
inline constexpr const char* claim_function =
#include <trainspec/platform/ssh/is_claimed.sh>
    ;

inline constexpr const char* describe_host =
#include <trainspec/platform/ssh/describe_host.sh>
    ;

inline constexpr const char* describe_gpus =
#include <trainspec/platform/ssh/describe_gpus.sh>
    ;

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
