#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include <trainspec/platform/client.hpp>
#include <trainspec/platform/sagemaker/logs.hpp>
#include <trainspec/platform/sagemaker/replies.hpp>
#include <trainspec/platform/sagemaker/rules.hpp>
#include <trainspec/providers/aws/buckets.hpp>

namespace trainspec::detail::sagemaker {

inline constexpr aws::Service service{"api.sagemaker", "sagemaker", "SAGEMAKER", "SageMaker"};

inline std::string region_for(const Job& job, const Settings& settings, const aws::Session& session) {
    for (const std::string& region : {region_of(job, settings), session.config().region(), region_of_image(settings)}) {
        if (!region.empty()) return region;
    }
    throw InvalidSpec{"[region-unknown] the job has no region; add region(...) or --region, or set AWS_REGION"};
}

/// A record's details are the `region` and the `job_name`, which are stored before anything is sent, and then the
/// `arn`. SageMaker takes each name only once, so a request that is sent twice cannot make two jobs.
class SageMakerClient final : public Client {
public:
    explicit SageMakerClient(const JobRecords& /*records*/) {}

    void prepare(PendingJob& pending) override {
        Settings& settings = pending.settings;
        // A job that is sent again goes where it went before.
        const std::string earlier = text_at(pending.record.details, "/region");
        pending.record.details["region"] = settings.region =
            earlier.empty() ? region_for(pending.job, settings, session_) : earlier;
        throw_errors(check(pending.job, settings));
    }

    /// SageMaker gives each job's model a folder of its own, so a folder of checkpoints that is named apart is what
    /// counts.
    std::vector<OutputSite> output_sites(const Settings& settings, const Monitor& monitor) override {
        const std::string checkpoints = settings[option::checkpoint_uri];
        if (checkpoints.empty()) return Client::output_sites(settings, monitor);
        return {site_at(checkpoints, monitor)};
    }

    Send stage(PendingJob& pending) override {
        const Monitor& monitor = pending.options.monitor;
        const Settings& settings = pending.settings;
        Json& details = pending.record.details;
        std::random_device random;
        details.emplace("job_name",
                        fmt::format("{}-{:08x}{:04x}", job_name_for(settings.name, 50), random(), random() % 0x10000));
        const Json body =
            request(pending.job, settings, {pending.record.id, text_at(details, "/job_name"), pending.image});
        if (const std::string bucket = default_bucket(pending.job, settings);
            text_at(body, "/OutputDataConfig/S3OutputPath") == "s3://" + bucket) {
            aws::Buckets{session_, monitor, settings.region}.make_sure_of(
                bucket, std::string{aws::arn_part(settings[option::role], 4)});
        }
        monitor.check();
        if (cost_cap.time_limit(pending.job, settings) != settings.timeout) details["capped"] = true;
        details["checkpoint_uri"] = text_at(body, "/CheckpointConfig/S3Uri");
        details["logs_uri"] = text_at(body, "/TensorBoardOutputConfig/S3OutputPath");
        details["model_uri"] =
            fmt::format("{}/{}/output", without_final_slash(text_at(body, "/OutputDataConfig/S3OutputPath")),
                        text_at(details, "/job_name"));
        details["console_url"] = fmt::format("https://{0}.console.aws.amazon.com/sagemaker/home?region={0}#/jobs/{1}",
                                             settings.region, text_at(details, "/job_name"));
        return [this, body, &monitor](Record& record) { create(body, record, monitor.uninterruptible()); };
    }

    [[nodiscard]] std::string place_of(const Record& record) const override {
        return text_at(record.details, "/region");
    }

    /// A list tells of several jobs at once, but only a description has the reason for an ending.
    void look(std::span<Record> records, const Monitor& monitor) override {
        const std::map<std::string, Json> listed =
            records.size() > 1 ? list(records, monitor) : std::map<std::string, Json>{};
        for (Record& record : records) {
            const auto summary = listed.find(text_at(record.details, "/job_name"));
            if (summary == listed.end() || status_of(summary->second, false).finished()) {
                describe(record, monitor);
            } else {
                const int attempt = record.status.attempt;
                update(record, summary->second);
                record.status.attempt = attempt;
            }
        }
    }

    bool stop(const Record& record, bool /*at_once*/, const Monitor& monitor) override {
        try {
            static_cast<void>(call("StopTrainingJob", record, name_of(record), "cannot cancel the job", monitor));
            return true;
        } catch (const AwsError& error) {
            // The same code stands for a job that is missing, for one that is stopping, and for one that has ended.
            if (error.code() != "ValidationException" && error.code() != "ResourceNotFound") throw;
            Record now = record;
            describe(now, monitor);
            if (now.sight == Sight::unsent)
                throw std::runtime_error{record.id + " has not reached SageMaker, so there is nothing to cancel yet"};
            if (now.sight == Sight::hidden || (!now.status.finished() && !now.details.contains("stopping"))) throw;
            return !now.status.finished();
        }
    }

    LogReader log_reader(const LogSink& sink, bool /*follows*/, const Monitor& monitor) override {
        return [this, &sink, &monitor, streams = std::shared_ptr<LogStreams>{},
                last_read = std::optional<Clock::Instant>{}](const Record& record) mutable {
            if (!streams)
                streams = std::make_shared<LogStreams>(session_, place_of(record), text_at(record.details, "/job_name"),
                                                       monitor);
            // The last lines reach CloudWatch some seconds after the job has ended.
            const Clock::Instant now = monitor.clock.now();
            const bool is_old =
                parse_timestamp(record.ended).value_or(Time::max() - std::chrono::hours{1}) + std::chrono::minutes{10} <
                std::chrono::system_clock::now();
            if (record.status.finished() && !last_read) last_read = is_old ? now : now + 4 * poll_interval();
            streams->read(sink);
            return last_read && now >= *last_read;
        };
    }

    [[nodiscard]] std::string output_place(const Record& record) const override {
        return text_at(record.details, "/model_uri");
    }

    bool fetch(const Record& record, const fs::path& folder, const Monitor& monitor) override {
        const bool has_model = Client::fetch(record, folder, monitor);
        const bool has_logs = copy_outputs(text_at(record.details, "/logs_uri"), folder / "logs", monitor);
        return copy_outputs(text_at(record.details, "/checkpoint_uri"), folder / "checkpoints", monitor) || has_model ||
               has_logs;
    }

private:
    static Json name_of(const Record& record) { return {{"TrainingJobName", text_at(record.details, "/job_name")}}; }

    static Time created_at(const Record& record) {
        return parse_timestamp(record.created).value_or(Time{} + std::chrono::days{1});
    }

    [[nodiscard]] Json call(const char* operation, const Record& record, const Json& body, const char* doing,
                            const Monitor& monitor) const {
        return session_.call(service, place_of(record), operation, body, doing, monitor);
    }

    void create(const Json& body, Record& record, const Monitor& monitor) const {
        record.status = {};
        try {
            record.details["arn"] = text_at(
                call("CreateTrainingJob", record, body, "SageMaker did not take the job", monitor), "/TrainingJobArn");
        } catch (AwsError& error) {
            // The name has 48 random bits, so the job that has it is this one, made by a try whose answer was lost.
            if (error.code() == "ResourceInUse") {
                record.details["arn"] = "";
                return;
            }
            const bool is_unclear = error.passing() && (error.http_status() == 0 || error.http_status() == 408 ||
                                                        error.http_status() >= 500);
            error.classify_(error.code() == "ResourceLimitExceeded" ? SubmitFailure::no_capacity
                            : is_unclear                            ? SubmitFailure::unknown
                                                                    : SubmitFailure::refused);
            throw;
        }
    }

    /// By their names. A page may be empty without being the last.
    [[nodiscard]] std::map<std::string, Json> list(std::span<Record> records, const Monitor& monitor) const {
        Time start = Time::max();
        for (const Record& record : records) start = std::min(start, created_at(record));
        // AWS refuses a machine whose clock is 15 minutes out.
        const auto after = std::chrono::system_clock::to_time_t(start - std::chrono::minutes{20});
        Json question = {
            {"CreationTimeAfter", after}, {"MaxResults", 100}, {"SortBy", "CreationTime"}, {"SortOrder", "Ascending"}};
        std::map<std::string, Json> jobs;
        do {
            const Json page = call("ListTrainingJobs", records[0], question, "cannot list the jobs", monitor);
            for (const Json& job : page.value("TrainingJobSummaries", Json::array()))
                jobs[text_at(job, "/TrainingJobName")] = job;
            question["NextToken"] = text_at(page, "/NextToken");
        } while (!text_at(question, "/NextToken").empty());
        return jobs;
    }

    void describe(Record& record, const Monitor& monitor) const {
        try {
            update(record,
                   call("DescribeTrainingJob", record, name_of(record), "cannot get the job's status", monitor));
        } catch (const AwsError& error) {
            if (error.code() != "ValidationException" && error.code() != "ResourceNotFound") throw;
            if (record.details.contains("arn"))
                return record.hide(fmt::format("SageMaker has no such job in {} for this account", place_of(record)));
            const bool is_old = created_at(record) + std::chrono::hours{1} < std::chrono::system_clock::now();
            record.status = is_old ? Status{State::failed, "it never reached SageMaker"}
                                   : Status{State::queued, "it has not reached SageMaker"};
            record.sight = Sight::unsent;
        }
    }

    static void update(Record& record, const Json& job) {
        record.status = status_of(job, record.details.value("capped", false));
        record.details["arn"] = text_at(job, "/TrainingJobArn");
        if (const std::optional<Time> start = time_at(job, "TrainingStartTime"))
            record.details["started"] = timestamp(*start);
        if (text_at(job, "/TrainingJobStatus") == "Stopping") record.details["stopping"] = true;
        if (record.status.finished())
            record.ended = timestamp(time_at(job, "TrainingEndTime").value_or(std::chrono::system_clock::now()));
    }

    aws::Session session_;
};

}  // namespace trainspec::detail::sagemaker
