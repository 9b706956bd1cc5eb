#pragma once

#include <fnmatch.h>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/platform/requests.hpp>
#include <trainspec/platform/stored_job.hpp>

namespace trainspec::detail {

inline bool matches_but_for_state(const Record& record, const JobFilter& filter) {
    const auto has_label = [&record](const auto& label) {
        return record.job.value("labels", Json::object()).value(label.first, Json{}) == label.second;
    };
    const auto age = [&record] {
        return std::chrono::system_clock::now() - parse_timestamp(record.created).value_or(Time{});
    };
    const bool is_there = filter.platform.empty() || filter.platform == shown_platform(record) ||
                          filter.platform == text_at(record.details, "/place");
    return is_there &&
           (filter.name.empty() || record.name == filter.name ||
            ::fnmatch(filter.name.c_str(), record.name.c_str(), 0) == 0) &&
           std::all_of(filter.labels.begin(), filter.labels.end(), has_label) &&
           (!filter.newer_than || age() <= *filter.newer_than) && (!filter.older_than || age() >= *filter.older_than);
}

/// Asks each platform once about its unfinished jobs. One that does not answer hides no other's.
class JobPoller {
public:
    void poll(std::vector<Record>& records, const Monitor& monitor) {
        std::map<std::string, std::vector<Record*>> unfinished;
        for (Record& record : records) {
            if (!record.status.finished()) unfinished[record.platform].push_back(&record);
        }
        for (const auto& [platform, own] : unfinished) {
            std::vector<Record> group;
            for (const Record* record : own) group.push_back(*record);
            try {
                static_cast<void>(
                    drivers_.try_emplace(platform, backend_of(platform)).first->second.try_poll(group, monitor));
            } catch (const Interrupted&) {
                throw;
            } catch (const std::runtime_error& error) {
                for (Record& record : group) record.hide(error.what());
            }
            for (std::size_t i = 0; i != own.size(); ++i) *own[i] = std::move(group[i]);
        }
    }

private:
    std::map<std::string, Driver> drivers_;
};

/// Newest first, with their states as of now. `complain` hears of each record that cannot be read.
inline std::vector<Record> current_records(const JobFilter& filter, const Monitor& monitor, const Progress& complain) {
    std::vector<Record> records = stored_records(JobRecords{}, complain);
    std::erase_if(records, [&filter](const Record& record) { return !matches_but_for_state(record, filter); });
    JobPoller{}.poll(records, monitor);
    std::erase_if(records, [&states = filter.states](const Record& record) {
        return !states.empty() && std::find(states.begin(), states.end(), record.status.state) == states.end();
    });
    return records;
}

}  // namespace trainspec::detail
