#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "fake_platform.hpp"
#include "test.hpp"

namespace {

using test::DriverBench;
using test::Fault;
using ts::detail::PollResult;
using ts::detail::Record;

constexpr std::string_view all_lines =
    "[chief-0] 0\n[chief-0] 1\n[chief-0] 2\n[chief-0] 3\n[chief-0] 4\n[chief-0] 5\n[chief-0] 6\n[chief-0] 7\n"
    "[chief-0] 8\n[chief-0] 9\n";

std::optional<ts::PlatformError> failure_of_submit(const DriverBench& bench) {
    try {
        static_cast<void>(bench.submit());
    } catch (const ts::PlatformError& error) {
        return error;
    }
    return std::nullopt;
}

Fault random_fault(std::mt19937& dice, const std::string& step) {
    if (step == "send") return static_cast<Fault>(dice() % 16 < 14 ? dice() % 4 : 4 + dice() % 2);
    return dice() % 4 != 0 ? Fault::none : dice() % 2 == 0 ? Fault::outage : Fault::lost_answer;
}

/// Does what a sweep does after a submit whose outcome is unknown.
Record find_or_resend(DriverBench& bench, const std::string& id) {
    Record record = bench.records.load(id);
    bench.driver.await_news({&record, 1}, bench.monitor);
    if (record.poll_result != PollResult::unsent) return record;
    try {
        return bench.submit(id);
    } catch (const ts::PlatformError& error) {
        REQUIRE(error.job_id() == id);
        return find_or_resend(bench, id);
    }
}

TEST_CASE("a fault at any step gives no doubled job, no lost line and no wrong stored outcome") {
    int ran = 0;
    int recovered = 0;
    for (unsigned seed = 0; seed != 300; ++seed) {
        INFO("seed " << seed);
        std::mt19937 dice{seed};
        DriverBench bench;
        const ts::State truth = bench.platform->outcome.state =
            seed % 2 == 0 ? ts::State::succeeded : ts::State::failed;
        bench.platform->fault = [&](const std::string& step) {
            for (const std::string& id : bench.records.ids()) {
                const ts::Status stored = bench.records.load(id).status;
                REQUIRE((!stored.finished() || stored.state == truth));
            }
            return random_fault(dice, step);
        };
        const std::optional<ts::PlatformError> error = failure_of_submit(bench);
        if (error && error->failure() != ts::SubmitFailure::unknown) {
            CHECK((bench.platform->jobs.empty() && bench.records.ids().empty() && error->job_id().empty()));
            continue;
        }
        REQUIRE(bench.records.ids().size() == 1);
        const Record record =
            error ? find_or_resend(bench, error->job_id()) : bench.records.load(bench.records.ids()[0]);
        std::string log;
        CHECK(bench.driver
                  .follow(
                      record, [&log](std::string_view lines) { log += lines; }, bench.monitor)
                  .status.state == truth);
        CHECK(log == all_lines);
        CHECK(bench.platform->live_jobs() == 1);
        CHECK(bench.records.load(record.id).status.state == truth);
        ++ran;
        recovered += error ? 1 : 0;
    }
    CHECK(ran > 150);
    CHECK(recovered > 5);
}

TEST_CASE("a failed submit is refused, short of capacity or unknown") {
    DriverBench bench;
    const auto failure_with = [&bench](Fault of_send, Fault of_look) {
        bench.platform->fault = [=](const std::string& step) {
            return step == "send" ? of_send : step == "look" ? of_look : Fault::none;
        };
        return failure_of_submit(bench).value();
    };
    CHECK(failure_with(Fault::refusal, Fault::none).failure() == ts::SubmitFailure::refused);
    CHECK(failure_with(Fault::outage, Fault::none).failure() == ts::SubmitFailure::refused);
    CHECK(failure_with(Fault::no_quota, Fault::none).failure() == ts::SubmitFailure::no_capacity);
    CHECK(bench.records.ids().empty());
    const ts::PlatformError error = failure_with(Fault::lost_answer, Fault::outage);
    CHECK(error.failure() == ts::SubmitFailure::unknown);
    CHECK(error.what() == "it is down; the job may exist, so try status " + error.job_id());
    CHECK((bench.platform->jobs.size() == 1 && bench.records.has(error.job_id())));
}

TEST_CASE("one poll is one question, however many jobs there are") {
    DriverBench bench;
    std::vector<Record> records(40);
    std::generate(records.begin(), records.end(), [&bench] { return bench.submit(); });
    bench.platform->steps.clear();
    bench.driver.await_news(records, bench.monitor);
    CHECK(bench.platform->steps == std::vector<std::string>{"look"});
    CHECK(records.back().status.state == ts::State::running);
}

TEST_CASE("neither a hidden job nor a guess changes what is stored") {
    DriverBench bench;
    const Record record = bench.driver.refresh(bench.submit(), bench.monitor);
    bench.platform->now += std::chrono::hours{1};
    bench.platform->poll_result = PollResult::hidden;
    CHECK(bench.driver.refresh(record, bench.monitor).status.state == ts::State::running);
    CHECK(test::thrown_by([&] { return bench.driver.follow(record, nullptr, bench.monitor); }) ==
          test::Has{"cannot be seen from here"});
    bench.platform->poll_result = PollResult::guessed;
    CHECK(bench.driver.refresh(record, bench.monitor).status.state == ts::State::succeeded);
    CHECK(bench.records.load(record.id).status.state == ts::State::running);
}

TEST_CASE("an outcome that another process has stored stands") {
    const DriverBench bench;
    const Record record = bench.submit();
    Record finished = record;
    finished.status = {ts::State::failed};
    bench.records.save(finished);
    CHECK(bench.driver.refresh(record, bench.monitor).status.state == ts::State::failed);
    CHECK(bench.records.load(record.id).status.state == ts::State::failed);
}

TEST_CASE("a stop is sent again through an outage, and needs no record and no log") {
    DriverBench bench;
    const Record record = bench.submit();
    std::filesystem::remove_all(bench.records.root());
    bench.platform->steps.clear();
    bench.platform->fault = [&bench](const std::string& /*step*/) {
        return bench.platform->steps.size() < 4 ? Fault::outage : Fault::none;
    };
    bench.driver.cancel(record, bench.monitor);
    CHECK(bench.platform->steps == std::vector<std::string>(4, "stop"));
    CHECK(bench.platform->live_jobs() == 0);
}

TEST_CASE("during an outage the logs go on, the user is told once, and an interrupt is heard at once") {
    DriverBench bench;
    const Record record = bench.submit();
    const auto interrupt = bench.platform->now + std::chrono::hours{3};
    std::vector<std::string> told;
    bench.monitor.progress = [&told](std::string_view line) { told.emplace_back(line); };
    bench.monitor.wants_to_stop = [&] { return bench.platform->now >= interrupt; };
    bench.platform->fault = [](const std::string& step) { return step == "look" ? Fault::outage : Fault::none; };
    std::string log;
    CHECK(test::thrown_by([&] {
              return bench.driver.follow(
                  record, [&log](std::string_view lines) { log += lines; }, bench.monitor);
          }) == "interrupted");
    CHECK(bench.platform->now - interrupt <= std::chrono::milliseconds{100});
    CHECK(log == all_lines);
    CHECK(told == std::vector<std::string>{"it is down; still trying"});
    CHECK(std::count(bench.platform->steps.begin(), bench.platform->steps.end(), "look") < 3 * 3600 / 30);
}

}  // namespace
