#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/included.hpp>
#include <trainspec/detail/process.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/detail/tool.hpp>

// A header-only library has no program of its own, and a fork of a launcher with threads may inherit a held lock. So a
// background process executes the launcher's program again, and takes over before any of the user's code runs.

namespace trainspec::detail {

/// The arguments of a background task, which it takes in the order in which they were put. They may hold any bytes, and
/// they pass through a file in memory, so no other process sees a secret.
class TaskArguments {
public:
    explicit TaskArguments(std::string bytes = {}) : bytes_{std::move(bytes)} {}

    TaskArguments& put(std::string_view text) {
        bytes_ += fmt::format("{}:{}", text.size(), text);
        return *this;
    }

    TaskArguments& put_number(long long number) { return put(std::to_string(number)); }

    TaskArguments& put_texts(const std::vector<std::string>& texts) {
        put_number(std::ssize(texts));
        for (const std::string& text : texts) put(text);
        return *this;
    }

    template <class Pairs>
    TaskArguments& put_pairs(const Pairs& pairs) {
        put_number(std::ssize(pairs));
        for (const auto& [name, value] : pairs) put(name).put(std::string{value});
        return *this;
    }

    std::string take() {
        const std::size_t start = bytes_.find(':', offset_) + 1;
        const std::size_t size = std::stoul(bytes_.substr(offset_, start - offset_));
        offset_ = start + size;
        return bytes_.substr(start, size);
    }

    long long take_number() { return std::stoll(take()); }

    std::vector<std::string> take_texts() {
        std::vector<std::string> texts(static_cast<std::size_t>(take_number()));
        for (std::string& text : texts) text = take();
        return texts;
    }

    template <class Pairs>
    Pairs take_pairs() {
        Pairs pairs;
        for (long long left = take_number(); left != 0; --left) pairs.insert(pairs.end(), {take(), take()});
        return pairs;
    }

    [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
    std::size_t offset_ = 0;
};

/// A kind of background process. Its header adds it to the program with `Included`.
struct BackgroundTask {
    const char* name;  ///< What `ps` shows, which has at most 15 characters.
    void (*run)(TaskArguments& arguments, const std::vector<int>& descriptors);
};

/// Names the descriptor from which a background process reads its task.
inline constexpr const char* task_variable = "TRAINSPEC_BACKGROUND_TASK";

/// The path of the program or the shared library that is mapped at this address.
inline std::string file_mapped_at(std::uintptr_t address) {
    const std::string maps = read_file(linux_calls::own_mappings);
    for (const std::string_view line : split(maps, '\n')) {  // "START-END ... PATH", in the order of the addresses.
        if (!line.empty() && address < std::stoull(std::string{line.substr(line.find('-') + 1)}, nullptr, 16))
            return std::string{line.substr(std::min(line.find('/'), line.size()))};
    }
    return "";
}

/// The path of the shared library that has this constant. It is empty for a constant of the program itself.
inline std::string library_of(const void* constant) {
    const std::string file = file_mapped_at(reinterpret_cast<std::uintptr_t>(constant));
    return file == file_mapped_at(linux_calls::address_in_the_program()) ? "" : file;
}

/// An inherited descriptor would keep the launcher's terminal, pipes and other jobs' lifelines open.
inline void close_inherited_descriptors(const std::vector<int>& kept) {
    std::vector<int> open;
    for (const fs::directory_entry& entry : fs::directory_iterator{linux_calls::own_descriptors}) {
        open.push_back(parse_number<int>(entry.path().filename().native()).value_or(-1));
    }
    for (const int descriptor : open) {
        if (descriptor <= STDERR_FILENO) continue;
        if (std::find(kept.begin(), kept.end(), descriptor) == kept.end()) {
            ::close(descriptor);
        } else {
            ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        }
    }
    const Descriptor nothing = open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing.get(), stream);
}

/// Turns a process that `start_in_background` has executed into its task. In any other process it does nothing.
class BackgroundEntry {
public:
    /// `literal` lies in the same program or shared library as the entry.
    explicit BackgroundEntry(const char* literal) noexcept {
        const char* const file = linux_calls::trusted_variable(task_variable);
        if (file == nullptr) return;
        try {
            TaskArguments request{read_file(fs::path{linux_calls::own_descriptors} / file)};
            // A shared library starts before the program, whose platforms have not yet been included then.
            if (request.take() != library_of(literal)) return;
            run(request);
        } catch (...) {
            ::_exit(1);
        }
        ::_exit(0);
    }

private:
    static void run(TaskArguments& request) {
        const std::string name = request.take();
        const std::vector<const BackgroundTask*>& tasks = included<BackgroundTask>();
        const auto task = std::find_if(tasks.begin(), tasks.end(), [&](const auto* one) { return one->name == name; });
        if (task == tasks.end()) throw std::runtime_error{"this program has no background task " + name};
        linux_calls::name_this_process((*task)->name);
        reset_signals();
        for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));

        ::unsetenv(task_variable);
        ::unsetenv("LD_PRELOAD");
        if (const std::string preloaded = request.take(); !preloaded.empty())
            ::setenv("LD_PRELOAD", preloaded.c_str(), 1);

        std::vector<int> descriptors(static_cast<std::size_t>(request.take_number()));
        for (int& descriptor : descriptors) descriptor = static_cast<int>(request.take_number());
        close_inherited_descriptors(descriptors);
        write_all(Descriptor{descriptors.back()}.get(), "y", "to the launcher");
        descriptors.pop_back();

        TaskArguments arguments{request.take()};
        (*task)->run(arguments, descriptors);
    }
};

// Each file has an entry of its own, since a program and its shared libraries would share an inline variable.
[[gnu::init_priority(102)]] static const BackgroundEntry background_entry{"entry"};

/// Executes the program in a new session, through a process in between, so that the launcher has no child to reap
/// later. Only system calls run before `execve`.
inline void execute_detached(const std::string& program, const char* name, const Environment& environment,
                             const std::vector<int>& descriptors) {
    std::vector<std::string> words{name};
    std::vector<std::string> variables = to_assignments(environment);
    const std::vector<char*> argv = to_pointers(words);
    const std::vector<char*> envp = to_pointers(variables);
    const pid_t child = fork_process();
    if (child == 0) {
        ::setsid();
        if (::fork() != 0) ::_exit(0);
        for (const int descriptor : descriptors) ::fcntl(descriptor, F_SETFD, 0);
        ::execve(program.c_str(), argv.data(), envp.data());
        ::_exit(127);
    }
    wait_for(child);
}

/// Runs the task in a process that outlives this one and its terminal, and that has only these descriptors open. It
/// returns once that process has taken over.
inline void start_in_background(const BackgroundTask& task, const TaskArguments& arguments,
                                std::vector<int> descriptors, Environment environment = this_environment()) {
    // In both cases the entry is passed over, so the user's `main` would run again and again.
    if (linux_calls::has_raised_rights() || lookup(task_variable))
        throw std::runtime_error{"a program with raised rights cannot start a process for the job"};

    Pipe started = make_pipe();
    descriptors.push_back(started.writer.get());
    std::string library = library_of(&task);
    const bool is_in_a_library = !library.empty();
    const std::string preloaded = lookup(environment, "LD_PRELOAD").value_or("");
    TaskArguments request;
    request.put(library).put(task.name).put(preloaded).put_number(std::ssize(descriptors));
    for (const int descriptor : descriptors) request.put_number(descriptor);
    const Descriptor request_file = memory_file(request.put(arguments.bytes()).bytes());
    descriptors.push_back(request_file.get());
    environment[task_variable] = std::to_string(request_file.get());

    // The program may have opened the library late, as Python does. LD_PRELOAD cannot quote a space or a colon.
    const Descriptor library_file = is_in_a_library ? open_file(library, O_RDONLY) : Descriptor{};
    if (library.find_first_of(" :") != std::string::npos) {
        library = fmt::format("{}/{}", linux_calls::own_descriptors, library_file.get());
        descriptors.push_back(library_file.get());
    }
    if (is_in_a_library) environment["LD_PRELOAD"] = preloaded + ' ' + library;

    // The link still leads to a program that has been rebuilt, but it leads to the loader if that was run by name.
    const std::string mapped = file_mapped_at(linux_calls::address_in_the_program());
    const bool is_linked = fs::read_symlink(linux_calls::own_program) == mapped;
    execute_detached(is_linked ? linux_calls::own_program : mapped, task.name, environment, descriptors);

    started.writer.close();
    char answer = 0;
    if (read_some(started.reader.get(), &answer, 1, "from the job's process") != 1)
        throw std::runtime_error{"cannot start a process for the job"};
}

}  // namespace trainspec::detail
