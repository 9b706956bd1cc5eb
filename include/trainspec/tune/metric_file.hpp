#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/google/transfers.hpp>
#include <trainspec/platform/backend.hpp>

namespace trainspec::detail::tune {

/// The last report of the metric, unless that is no finite number. A line that was cut short is passed over.
inline std::optional<double> last_report(std::string_view lines, const std::string& metric) {
    std::optional<double> last;
    for (const std::string_view line : split(lines, '\n')) {
        const Json report = Json::parse(line, nullptr, false);
        if (!report.is_object() || !report.contains(metric)) continue;
        const Json& value = report[metric];
        last = value.is_number() ? value.get<double>()
                                 : parse_number<double>(value.is_string() ? value.get<std::string>() : "");
    }
    return last && std::isfinite(*last) ? last : std::nullopt;
}

/// Where an ordinary job's reports go, so that the sweep can read them afterwards.
class MetricFile {
public:
    /// `folder` is the sweep's own.
    MetricFile(Platform platform, const Settings& settings, const fs::path& folder, const std::string& job)
        : platform_{platform}, local_{folder / (job + ".metrics")} {
        if (platform != on::vertex) return;
        const std::string& bucket = settings.output_dir.empty() ? settings.staging : settings.output_dir;
        if (!bucket.starts_with("gs://"))
            throw InvalidSpec{
                "[staging] on Vertex AI, the trials of a grid or a random search report through Cloud Storage; add "
                "output_dir or staging"};
        object_ = google::ObjectPath::of(bucket) / "metrics" / job;
    }

    /// As the trial sees it. Kubernetes keeps the end of this file in the pod's status.
    [[nodiscard]] std::string path() const {
        if (platform_ == on::kubernetes) return "/dev/termination-log";
        return platform_ == on::vertex ? "/gcs/" + object_.bucket + '/' + object_.name : local_.native();
    }

    /// Empty if nothing was reported.
    [[nodiscard]] std::string read(const Record& finished) const {
        if (platform_ == on::kubernetes) return text_at(finished.details, "/termination_message");
        if (platform_ == on::vertex) {
            const google::Storage storage{Credentials::from_environment()};
            if (const auto object = storage.find(object_))
                storage.download(*object, local_, [](std::uint64_t /*bytes*/) {});
        }
        return fs::exists(local_) ? read_file(local_) : "";
    }

private:
    Platform platform_;
    fs::path local_;
    google::ObjectPath object_;
};

}  // namespace trainspec::detail::tune
