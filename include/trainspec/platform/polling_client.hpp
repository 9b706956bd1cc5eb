#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include <trainspec/detail/polling.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/platform/backend.hpp>

namespace trainspec::detail {

/// Follows the jobs of a scheduler whose command can only be asked again and again.
class PollingClient : public Client {
public:
    Record wait(const Record& record) final {
        return follow(record, [](const Record& /*latest*/) {});
    }

    void logs(const Record& record, bool to_the_end, const LogSink& sink) final {
        const LogReader read = log_reader(sink);
        if (to_the_end) {
            follow(record, read);
        } else {
            read(record);
        }
    }

protected:
    /// Each call passes on the lines that are new since the last.
    using LogReader = std::function<void(const Record&)>;
    [[nodiscard]] virtual LogReader log_reader(const LogSink& sink) = 0;

private:
    /// Long enough for a controller to restart, and short enough that an expired login is heard of.
    static constexpr int most_failures = 150;

    Record follow(Record record, const LogReader& read) {
        std::chrono::milliseconds pause = poll_interval() / 16;
        for (int failures = 0;; pause = std::min(2 * pause + std::chrono::milliseconds{1}, poll_interval())) {
            try {
                // The state first, so that the last read comes after the last line.
                record = refresh(record);
                read(record);
                if (record.status.finished()) return record;
                announce(record.status);
                failures = 0;
            } catch (const ToolError& error) {
                if (++failures == most_failures) throw;
                if (failures == 1) tell(std::string{error.what()} + "; still trying");
            }
            std::this_thread::sleep_for(pause);
        }
    }
};

}  // namespace trainspec::detail
